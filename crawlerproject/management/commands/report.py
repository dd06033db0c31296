import io
import os
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import read_indicators
from abuse.suspicious.reporting import UNREADABLE, ReportingResult, report
from core import commands
from core.audit import shell_user
from scans.importers.rows import Unreadable

_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".gz", ".bz2")  # none is a top-level domain


class Command(commands.Command):
    help = "Mark domains as suspicious, and make them due at once."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "targets", nargs="+", metavar="NAME_URL_OR_FILE", help="defanged ones too; - is standard input"
        )
        parser.add_argument("--note", default="", help="why, for the analyst")

    def handle(self, *_: Any, targets: list[str], note: str, **options: Any) -> None:
        outcome = ReportingResult()
        report((each for target in targets for each in _read(target, outcome)), shell_user(), note, outcome)
        for example in outcome.examples:
            self.warn(f"Dropped {example}")
        for each in outcome.reports:
            self.stdout.write(f"{each.domain.name}\t{each.url}".rstrip())
        self.stdout.write(outcome.summary)
        if not outcome.reports and set(outcome.dropped) <= {UNREADABLE}:
            raise CommandError("found no name or URL to report.")


def _read(target: str, outcome: ReportingResult) -> Iterator[Indicator]:
    is_file = target == "-" or (os.path.exists(target) and not os.path.isdir(target))
    looks_like_file = target.lower().endswith(_FILE_ENDINGS) and not any(
        mark in target.rpartition("/")[0] for mark in ".:["
    )
    try:
        if is_file or looks_like_file or target.startswith(("/", "./", "../")):
            yield from read_indicators(target, outcome.bad_row, typed=True)
        else:
            typed = io.BytesIO(os.fsencode(target))
            yield from read_indicators(typed, lambda _, cause: outcome.drop(UNREADABLE, cause), typed=True)
    except Unreadable as error:
        raise CommandError(f"{target}: {error} Nothing was reported.") from None
