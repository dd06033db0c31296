from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.utils import timezone

from core import commands
from core.progress import Progress, duration
from crawlerproject.runtime.embedded import embedded_worker, unattended_work
from pipeline import blockers, foreground, periodic, preflight
from scans.scan_types import scan_types
from schedules.operations import controls


class Command(commands.Command):
    help = "Do everything that is due now, and exit. For cron."
    needs_clock = True

    def handle(self, *_: Any, **options: Any) -> None:
        progress, started_at = Progress(), timezone.now()
        periodic.install_periodic_tasks()
        periodic.run_at_start_up()
        if not controls.current_operator():
            raise CommandError(controls.NO_OPERATOR)
        preflight.check_ready(progress)
        if settings.ZONEWATCH_EMBEDDED and (reason := controls.permission_problem(controls.this_host())):
            raise CommandError(reason)
        with unattended_work(), foreground.releasing_leases(), embedded_worker():
            periodic.run_due(after_scans=False)
            with foreground.stop_requests() as stop:
                scanned, reason = foreground.scan_due_work(progress, stop)
            if reason:
                raise CommandError(f"stopped after {scanned:,} domains: {reason}. The next tick goes on from here.")
            periodic.run_due(after_scans=True)
        for line in blockers.left_out(scan_types(), started_at):
            self.warn(line)
        self.stdout.write(f"Scanned {scanned:,} domain{'s' * (scanned != 1)} in {duration(progress.elapsed)}.")
