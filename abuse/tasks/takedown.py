from datetime import timedelta

from celery import shared_task

from abuse import outbox
from abuse.alerts import sending
from abuse.playbooks import replanning, steps
from abuse.suspensions import delivery, watching
from core.periodic import periodic_task
from schedules.operations.controls import may_send


@periodic_task("Carry out automatic playbooks", every=timedelta(minutes=1), after_scans=True)
@shared_task(name="zonewatch.run_playbooks")
def run_playbooks() -> None:
    replanning.plan_waiting(2000)
    if may_send() and steps.carry_out_automatically():
        outbox.send_notices(may_send)  # or under `tick` they would wait for the next one


@periodic_task("Post suspensions and releases, and watch the zone", every=timedelta(seconds=30), after_scans=True)
@shared_task(name="zonewatch.follow_suspensions")
def follow_suspensions() -> None:
    watching.watch()  # first, since an attempt that got no answer may have worked
    delivery.send_requests(may_send)


@periodic_task("Send alerts", every=timedelta(minutes=1), after_scans=True)
@shared_task(name="zonewatch.send_alerts")
def send_alerts() -> None:
    sending.send_alerts()


# A `tick` that cannot scan ends early, which is when its alarms matter most.
@periodic_task("Send alerts to alarms at start-up", every=timedelta(days=1), first=True)
@shared_task(name="zonewatch.send_alarm_alerts")
def send_alarm_alerts() -> None:
    sending.send_alerts(only_for_alarms=True)
