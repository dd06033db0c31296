# Example Prometheus alerts. They assume that the scrape job is called zonewatch: see docs/monitoring.md.
groups:
  - name: zonewatch
    rules:
      - alert: ZonewatchDown
        expr: up{job="zonewatch"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The site or its database does not answer, or the scrape's token is no longer valid.
      - alert: ZonewatchAlarm
        expr: zonewatch_open_alarms > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} alarms are open. The admin's front page says what to do."
      - alert: ZonewatchHostBlocked
        expr: zonewatch_hosts{state="blocked"} > 0
        labels: {severity: critical}
        annotations:
          summary: A host is cut off from the internet, and keeps its batches until an admin decides.
      - alert: ZonewatchHostShutOut
        expr: zonewatch_hosts_shut_out > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "A firewall or a block list keeps a host from {{ $labels.type }} scans."
      - alert: ZonewatchBeatStopped
        expr: time() - zonewatch_last_beat_timestamp_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Beat dispatches nothing, so nothing is scanned or purged.
      - alert: ZonewatchQueueUnserved
        expr: zonewatch_workers == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker serves the queue {{ $labels.queue }}."
      - alert: ZonewatchFallingBehind
        expr: zonewatch_longest_wait_seconds > 6 * 3600 unless on (instance) zonewatch_paused{scope="everything"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Domains in {{ $labels.category }} have been due for {{ $value | humanizeDuration }}."
      - alert: ZonewatchReportsWaiting
        expr: zonewatch_waiting_reports > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Reported domains are not being scanned.
      - alert: ZonewatchScanErrors
        expr: sum(rate(zonewatch_scan_errors_total[1h])) / sum(rate(zonewatch_scans_total[1h])) > 0.01
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A probe or a classifier breaks in more than 1% of scans. See the workers' logs.
      - alert: ZonewatchPurgeLate
        expr: time() - zonewatch_last_purge_timestamp_seconds > 3 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No purge has finished for three hours.
      - alert: ZonewatchInputFailing
        expr: zonewatch_source_failing == 1 or zonewatch_feed_failing == 1 or zonewatch_traffic_source_failing == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} cannot be fetched, or is stale."
      - alert: ZonewatchLeftPaused
        expr: zonewatch_paused == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "Scanning has been paused for a day: {{ $labels.scope }}."
