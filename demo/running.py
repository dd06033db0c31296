"""Runs the demo: starts it in a home of its own, scans the practice zone, and serves the admin."""

import os
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NoReturn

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
from demo import desk, registry_data, staging
from demo.practice import PracticeDomain, PracticeZone
from demo.practice.showcase import showcase
from pipeline import foreground, periodic
from pipeline.crawls import foreground as crawl_foreground
from reports.counts.snapshots import take_snapshot
from scans.models import Domain

Write = Callable[[str], None]
_DEFAULT_PORT = 8000


def restart_in_own_home(arguments: list[str]) -> NoReturn:
    """Replaces this process with a demo in an empty home. Settings are read once, so that takes a new process."""
    folder = settings.ZONEWATCH_HOME / "demo"
    try:
        staging.empty_folder(folder)
    except OSError as error:
        raise CommandError(f"cannot use {folder} for the demo: {error.strerror}") from None
    kept = (name for name in os.environ if not name.startswith("ZONEWATCH_") or name == "ZONEWATCH_CHROMIUM")
    environment = {name: os.environ[name] for name in kept}
    environment |= {"ZONEWATCH_HOME": str(folder), "DJANGO_SETTINGS_MODULE": "crawlerproject.settings"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-P", "-m", "crawlerproject", "demo", "--here", *arguments]
    os.execve(sys.executable, command, environment)


def run(*, serve: bool, port: int | None, write: Write, warn: Write) -> None:
    """Fills this installation from the practice zone. With `serve`, it then answers requests until interrupted."""
    ensure_schema()
    server = _listen(port) if serve else None
    address = serving.address(server) if server else f"http://127.0.0.1:{_DEFAULT_PORT}/"
    domains = showcase()
    with PracticeZone(domains) as zone, embedded_worker():
        staging.stay_inside(zone)
        staging.set_up(address)
        _scan(zone, domains, write, warn)
        write("\nThe trend on the dashboards is staged: the zone was scanned in steps just now,")
        write("and the counts of the first steps were filed under earlier days.")
        write("So are the query counts, and the hours between the steps of the abuse cases.")
        write("No mail is sent: the cases' notices wait under Notices, where you can read them.")
        try:
            write(f"A Parquet export is in {staging.export()}")
        except OSError as error:
            write(f"The export is skipped. {error}")
        write(f"\nThe demo's data is in {settings.ZONEWATCH_HOME}, until the next demo.")
        if server:
            _serve(server, address, write)


def _listen(port: int | None) -> Any:
    if port is not None:
        return serving.listen("127.0.0.1", port)
    try:
        return serving.listen("127.0.0.1", _DEFAULT_PORT)
    except CommandError:
        return serving.listen("127.0.0.1", 0)


def _scan(zone: PracticeZone, domains: list[PracticeDomain], write: Write, warn: Write) -> None:
    progress = Progress()
    now = timezone.now()
    progress.say(f"Scanning {len(domains)} made-up domains, served on loopback.")
    periodic.install_periodic_tasks()
    periodic.run_at_start_up()
    with foreground.stop_requests() as stop:

        def scan_what_is_due() -> None:
            _, reason = foreground.scan_due_work(progress, stop)
            if reason:
                raise CommandError(f"stopped early: {reason}")

        for days_ago, so_far in staging.stages(domains):
            staging.load(so_far, now)
            if not days_ago:
                registry_data.import_query_counts(domains)
                desk.report(domains)
            scan_what_is_due()
            if days_ago:
                take_snapshot(now.date() - timedelta(days=days_ago))
        staging.add_standing_rule()
        desk.work_on_cases(zone, domains, scan_what_is_due)
        crawl = staging.start_crawl(domains)
        if reason := crawl_foreground.wait_for_crawl(crawl.pk, progress, stop):
            raise CommandError(f"stopped early: {reason}")
    progress.clear()
    periodic.run_due(after_scans=True)
    summary = Summary()
    summary.add(records(list(Domain.objects.all())))
    write("\n".join(summary.lines(hint=False)))
    warn(f"Scanned {Domain.objects.count()} domains and crawled {crawl.domain} in {duration(progress.elapsed)}.")


def _serve(server: Any, address: str, write: Write) -> None:
    commands.exit_on_sigterm()
    name, password = staging.make_login()
    registrar, its_password = staging.make_registrar_login()
    write(f"\nPublic:   {address}statistics/")
    write(f"Admin:    {address}admin/\nUser:     {name}\nPassword: {password}")
    write(f"\nA registrar's own site is at {address}registrar/, for the user {registrar} with {its_password}")
    write("Open it in a private window, to stay logged in to the admin.\n\nCtrl-C ends it.")
    sys.stdout.flush()
    with embedded_beat():
        serving.answer_requests(server)
