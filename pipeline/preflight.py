"""What a command checks before it starts to scan."""

from django.conf import settings
from django.core.management.base import CommandError

from core.journal import JournalError
from core.progress import Progress
from pipeline import periodic
from pipeline.clock_repair import repair_future_times
from retention import proof, replay
from scans import probe_setup
from scans.models import Domain
from scans.probes.connector import Outage
from schedules.operations import controls, hosts

NO_IPV6 = "This machine has no IPv6. IPv6 addresses are not tried, and no domain is blamed for that."


def _was_restored() -> bool:
    try:
        return replay.is_needed()
    except JournalError:
        return False  # the purge raises the alarm for that


def catch_up(progress: Progress) -> None:
    """Repairs times from a wrong clock, and runs the start-up tasks after a restore or a late purge."""
    first_use = Domain.objects.order_by("pk").values_list("added_at", flat=True).first()
    if _was_restored():
        progress.say("The database is older than the journal, so later erasures and opt-outs are repeated first.")
        periodic.run_at_start_up()
    elif proof.LATE in proof.purge_problems(since=first_use):
        progress.say("The purge is late, so it runs first.")
        periodic.run_at_start_up()
    else:
        repair_future_times()


def check_ready(progress: Progress) -> None:
    """Raises CommandError if a scan could only wait, and says what it will leave out."""
    if controls.everything_paused():
        raise CommandError("everything is paused; an admin can resume it on the front page")
    if paused := controls.paused_scopes():
        progress.say(f"Paused, and so left out: {', '.join(sorted(paused))}.")
    if not settings.ZONEWATCH_EMBEDDED:
        if any(worker.host.has_ipv6 is False for worker in hosts.live_workers()):
            progress.say(NO_IPV6.replace("This machine", "A worker's machine"))
        return
    host = controls.this_host()
    if reason := controls.permission_problem(host, manual_host=settings.ZONEWATCH_HOST_NAME):
        raise CommandError(reason)
    if reason := hosts.shortage():
        raise CommandError(reason)
    try:
        hosts.check_own_services()
    except Outage as outage:
        raise CommandError(f"{str(outage).rstrip('.')}. Nothing was scanned.") from None
    if host.trouble:
        hosts.end_outage(host)
    if not probe_setup.connector().has_ipv6():
        progress.say(NO_IPV6)
