from typing import Any

from django.core.management.base import CommandError, CommandParser

from abuse.suspicious.arguments import read_arguments
from abuse.suspicious.reporting import UNREADABLE, ReportingResult, match_indicators, report
from core import commands
from core.audit import shell_user
from core.progress import Progress
from scans.importers.rows import Unreadable


class Command(commands.Command):
    help = "Mark domains as suspicious, and make them due at once."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "targets", nargs="+", metavar="NAME_URL_OR_FILE", help="defanged ones too; - is standard input"
        )
        parser.add_argument("--note", default="", help="why, for the analyst")

    def handle(self, *_: Any, targets: list[str], note: str, **options: Any) -> None:
        outcome = ReportingResult(on_drop=lambda entry: self.warn(f"Dropped {entry}"))
        try:
            found = list(match_indicators(read_arguments(targets, outcome), outcome, by_hand=True))
        except Unreadable as error:
            raise CommandError(f"{error} Nothing was reported.") from None
        progress = Progress()
        try:
            report(found, shell_user(), note, outcome, lambda saved: progress.show(saved, len(found), 0))
        finally:
            progress.clear()
            if len(outcome.reports) < len(found):
                self.warn(f"Stopped after the first {len(outcome.reports):,} of {len(found):,} reports.")
        for each in outcome.reports:
            self.stdout.write(f"{each.domain.name}\t{each.url}".rstrip())
        self.stdout.write(outcome.summary)
        if not outcome.reports and set(outcome.dropped) <= {UNREADABLE}:
            raise CommandError("found no name or URL to report.")
