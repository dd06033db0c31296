import os
import sys
import warnings
from argparse import SUPPRESS, ArgumentParser
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.management.base import CommandError
from django.utils import timezone

from classification.records import records
from classification.summary import Summary
from core import commands
from core.progress import Progress, duration
from core.schema import ensure_schema
from crawlerproject import serving
from crawlerproject.runtime.beat import embedded_beat
from crawlerproject.runtime.embedded import embedded_worker
from pipeline import foreground, periodic
from pipeline.crawls import foreground as crawl_foreground
from reports.counts.snapshots import take_snapshot
from scans.models import Domain

if TYPE_CHECKING:
    from demo.practice import PracticeDomain


class Command(commands.Command):
    help = "Scan a practice zone on loopback, then serve the admin on it. Your own data is not touched."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-serve", action="store_true", help="exit after the scan")
        parser.add_argument("--port", "-p", type=commands.port, help="(default: 8000, or any free port)")
        parser.add_argument("--here", action="store_true", help=SUPPRESS)

    def handle(self, *_: Any, here: bool, no_serve: bool, port: int | None, **options: Any) -> None:
        warnings.filterwarnings("ignore", "DSA is deprecated")
        from demo import staging
        from demo.practice import PracticeZone
        from demo.practice.showcase import showcase

        if not (here and staging.is_demo_folder(settings.ZONEWATCH_HOME)):
            self._start_afresh(["--no-serve"] * no_serve + ([] if port is None else ["--port", str(port)]))
        ensure_schema()
        server = None if no_serve else self._listen(port)
        address = serving.address(server) if server else "http://127.0.0.1:8000/"
        with PracticeZone(domains := showcase()) as zone, embedded_worker():
            staging.stay_inside(zone)
            staging.set_up(address)
            self._scan(domains)
            staging.review(domains)
            self.stdout.write("\nThe trend on the dashboards is staged: the zone was scanned in steps just now,")
            self.stdout.write("and the counts of the first steps were filed under earlier days.")
            try:
                self.stdout.write(f"A Parquet export is in {staging.export()}")
            except OSError as error:
                self.stdout.write(f"The export is skipped. {error}")
            self.stdout.write(f"\nThe demo's data is in {settings.ZONEWATCH_HOME}, until the next demo.")
            if server:
                commands.exit_on_sigterm()
                name, password = staging.make_login()
                self.stdout.write(f"\nPublic:   {address}statistics/")
                self.stdout.write(
                    f"Admin:    {address}admin/\nUser:     {name}\nPassword: {password}\n\nCtrl-C ends it."
                )
                self.stdout.flush()
                with embedded_beat():
                    serving.answer_requests(server)

    def _start_afresh(self, arguments: list[str]) -> None:
        """Settings are read once, so the demo's own home takes a new process."""
        from demo import staging

        folder = settings.ZONEWATCH_HOME / "demo"
        try:
            staging.empty_folder(folder)
        except OSError as error:
            raise CommandError(f"cannot use {folder} for the demo: {error.strerror}") from None
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ZONEWATCH_")}
        environment |= {"ZONEWATCH_HOME": str(folder), "DJANGO_SETTINGS_MODULE": "crawlerproject.settings"}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", "crawlerproject", "demo", "--here", *arguments], environment
        )

    def _listen(self, port: int | None) -> Any:
        try:
            return serving.listen("127.0.0.1", 8000 if port is None else port)
        except CommandError:
            if port is not None:
                raise
            return serving.listen("127.0.0.1", 0)

    def _scan(self, domains: "list[PracticeDomain]") -> None:
        from demo import staging

        progress, summary, now, scanned = Progress(), Summary(), timezone.now(), 0
        progress.say(f"Scanning {len(domains)} made-up domains, served on loopback.")
        periodic.install_periodic_tasks()
        periodic.run_at_start_up()
        with foreground.stop_requests() as stop:
            for days_ago, so_far in staging.stages(domains):
                staging.load(so_far, now)
                count, reason = foreground.scan_due_work(progress, stop)
                if reason:
                    raise CommandError(f"stopped early: {reason}")
                scanned += count
                if days_ago:
                    take_snapshot(now.date() - timedelta(days=days_ago))
            crawl = staging.start_crawl(domains)
            if reason := crawl_foreground.wait_for_crawl(crawl.pk, progress, stop):
                raise CommandError(f"stopped early: {reason}")
        progress.clear()
        periodic.run_due(after_scans=True)
        summary.add(records(list(Domain.objects.all())))
        self.stdout.write("\n".join(summary.lines(hint=False)))
        self.warn(f"Scanned {scanned} and crawled {crawl.domain} in {duration(progress.elapsed)}.")
