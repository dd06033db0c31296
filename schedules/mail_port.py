"""Notices that port 25 is blocked on the way out, which would make every mail server look unreachable."""

from scans.models import SharedMeasurement
from scans.probes.smtp.survey import decode
from scans.trail import clear_alarm, raise_alarm

ALARM = "port 25 blocked"
ENOUGH = 20  # servers
_LATEST = 1000  # far more than a batch's timeouts, which all end together


def check() -> None:
    """Each shared measurement is of another server."""
    latest = SharedMeasurement.objects.filter(scan_type="smtp", name__endswith=":25").order_by("-collected_at")
    silent = 0
    for value in latest.values_list("value", flat=True)[:_LATEST].iterator(100):
        if found := decode(bytes(value)):
            if found.session.code:
                clear_alarm(ALARM)
                return
            silent += found.session.error == "timed out"
    if silent >= ENOUGH:
        raise_alarm(
            ALARM,
            f"Of the latest mail servers, {silent:,} timed out on port 25 and none greeted, so their domains are "
            "recorded as unreachable. See that the firewall lets port 25 out, or pause smtp scans.",
        )
