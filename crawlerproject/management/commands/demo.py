import os
import sys
import warnings
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from classification.records import records
from crawlerproject import runtime
from crawlerproject.management import attending, base, serving
from crawlerproject.management.progress import Progress, duration
from crawlerproject.management.summary import Summary
from crawlerproject.schema import ensure_schema
from scans.models import Domain
from schedules import periodic


class Command(base.Command):
    help = "Scan a practice zone on loopback, then serve the admin on it. Your own data is not touched."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-serve", action="store_true", help="exit after the scan")
        parser.add_argument("--port", "-p", type=base.port, help="(default: 8000, or any free port)")
        parser.add_argument("--here", action="store_true", help=SUPPRESS)

    def handle(self, *_: Any, here: bool, no_serve: bool, port: int | None, **options: Any) -> None:
        warnings.filterwarnings("ignore", "DSA is deprecated")
        from crawlerproject import demo
        from crawlerproject.practice import PracticeZone
        from crawlerproject.practice.showcase import showcase

        if not (here and demo.is_demo_folder(settings.ZONEWATCH_HOME)):
            self._start_afresh(["--no-serve"] * no_serve + ([] if port is None else ["--port", str(port)]))
        ensure_schema()
        server = None if no_serve else self._listen(port)
        address = serving.address(server) if server else "http://127.0.0.1:8000/"
        with PracticeZone(domains := showcase()) as zone, runtime.embedded_worker():
            demo.stay_inside(zone)
            demo.load(domains, address)
            self._scan(len(domains))
            demo.review(domains)
            self.stdout.write(f"\nThe demo's data is in {settings.ZONEWATCH_HOME}, until the next demo.")
            if server:
                name, password = demo.make_login()
                self.stdout.write(
                    f"\nAdmin:    {address}admin/\nUser:     {name}\nPassword: {password}\n\nCtrl-C ends it."
                )
                self.stdout.flush()
                base.exit_on_sigterm()
                with runtime.embedded_beat():
                    server.run()

    def _start_afresh(self, arguments: list[str]) -> None:
        """Settings are read once, so the demo's own home takes a new process."""
        from crawlerproject import demo

        folder = settings.ZONEWATCH_HOME / "demo"
        try:
            demo.empty_folder(folder)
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

    def _scan(self, count: int) -> None:
        progress, summary = Progress(), Summary()
        progress.say(f"Scanning {count} made-up domains, served on loopback.")
        periodic.install_chores()
        periodic.run_first_chores()
        with attending.stop_requests() as stop:
            scanned, reason = attending.attend_due_work(progress, stop)
        if reason:
            raise CommandError(f"stopped early: {reason}")
        periodic.run_due_chores(after_scans=True)
        summary.add(records(list(Domain.objects.all())))
        self.stdout.write("\n".join(summary.lines(hint=False)))
        self.warn(f"Scanned {scanned} in {duration(progress.elapsed)}.")
