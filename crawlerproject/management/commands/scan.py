import os
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError

from classification.records import Record
from classification.summary import Summary
from core import commands
from core.audit import shell_user
from core.bulk import to_json
from core.progress import Progress, duration
from crawlerproject.runtime.embedded import embedded_worker
from pipeline import blockers, foreground, preflight
from scans.importers.reading import Hints, Unreadable, read_names
from scans.probes.names import BadName, normalise
from scans.probes.text import clean
from schedules import runs
from schedules.operations import controls

_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".gz", ".json", ".jsonl")  # none is a top-level domain


class Command(commands.Command):
    help = "Scan domains now, store the results, and print a summary or one record a line."
    needs_clock = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("targets", nargs="+", metavar="NAME_OR_FILE", help="- reads standard input")
        parser.add_argument("--types", help="scan types, separated by commas (default: all)")
        parser.add_argument("--no-assets", action="store_true", help="store pages without images, CSS and JavaScript")
        parser.add_argument(
            "--delay", type=commands.non_negative, metavar="S", help="seconds between requests to a site"
        )
        parser.add_argument(
            "--address-rate",
            type=commands.non_negative,
            metavar="N",
            help="requests a second to an address; 0 is no limit",
        )
        parser.add_argument("--json", action="store_true", help="print one record a line")

    def handle(self, *_: Any, **options: Any) -> None:
        asked = options["types"]
        try:
            types = runs.checked_types(None if asked is None else asked.lower().replace(",", " ").split())
        except ValueError as error:
            raise CommandError(error, returncode=commands.USAGE) from None
        limits = {key: options[key] for key in ("delay", "address_rate")}
        progress, summary = Progress(), Summary()

        def take(records: list[Record]) -> None:
            summary.add(records)
            if options["json"]:
                self.stdout.write("\n".join(map(to_json, records)))
                self.stdout.flush()

        preflight.catch_up(progress)
        preflight.check_ready(progress)
        names = (name for target in options["targets"] for name in self._names(target))
        run = runs.start_by_hand(names, types, shell_user(), max_assets=0 if options["no_assets"] else None, **limits)
        if not run.total:
            run.delete()
            raise CommandError("there is no valid name to scan", returncode=commands.USAGE)
        progress.say(f"Scanning {run.total:,} domain{'s' * (run.total > 1)}.")
        with foreground.stop_requests() as stop, embedded_worker():
            reason = foreground.wait_for_run(run, take, progress, stop)
        if summary.count and not options["json"]:
            self.stdout.write("\n".join(summary.lines()))
        if paused := sorted(types & controls.paused_scopes()):
            self.warn(f"Paused, and so left out: {', '.join(paused)}.")
        for line in blockers.left_out(types, run.created_at):
            self.warn(line)
        if summary.no_mail_server_answered():
            self.warn("No mail server answered at all. Is port 25 blocked on the way out of this network?")
        self.warn(f"Scanned {run.finished:,} of {run.total:,} in {duration(progress.elapsed)}.")
        if reason:
            raise CommandError(f"stopped early: {reason}. What was finished is stored.")

    def _names(self, target: str) -> Iterator[str]:
        is_path = ("/" in target and "://" not in target) or target.lower().endswith(_FILE_ENDINGS)
        if target == "-" or is_path or (os.path.exists(target) and not os.path.isdir(target)):
            try:
                for row in read_names(
                    target,
                    lambda line, cause: self.warn(f"{target}, line {line}: {cause}"),
                    hints=Hints(names_only=True),
                ):
                    yield row.name
            except Unreadable as error:
                raise CommandError(f"{target}: {error}") from None
            return
        try:
            yield normalise(target)
        except BadName as error:
            self.warn(f"{clean(target, 300)!r} is not scanned: {error}")
