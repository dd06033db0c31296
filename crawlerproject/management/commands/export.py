import sys
from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from core.locks import exclusively
from reports.export import targets
from reports.export.locations import normalised
from reports.export.tables import Part


class Command(commands.Command):
    help = "Write everything that is not yet exported as Parquet. Purge and erasure then cover those files too."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("place", metavar="FOLDER_OR_URL", help="a folder, s3://BUCKET/PREFIX or hdfs://HOST/FOLDER")
        parser.add_argument(
            "--cases",
            action=BooleanOptionalAction,
            help="include the abuse cases here from now on, or remove them; a new place has none",
        )
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--rewrite", action="store_true", help="write every file again")
        choice.add_argument(
            "--forget", action="store_true", help="export nothing, and stop purging and erasing there; the files stay"
        )

    def handle(self, *args: Any, place: str, rewrite: bool, forget: bool, cases: bool | None, **options: Any) -> None:
        try:
            location = normalised(place)
        except ValueError as error:
            raise CommandError(error, returncode=commands.USAGE) from error
        try:
            if forget:
                targets.forget(location, shell_user())
                self.stdout.write(f"Purge and erasure no longer cover {location}.")
                return
            change = targets.export(
                location, exclusively, shell_user(), rewrite=rewrite, with_cases=cases, progress=self.progress
            )
        except OSError as error:
            raise CommandError(f"{location}: {targets.reason(error)}") from error
        for table, rows in sorted(change.items()):
            if rows:
                self.stdout.write(f"{table:<24}{rows:>+14,} rows")
        self.stdout.write(f"The export in {location} is up to date. Its table definitions are in _definitions/.")

    def progress(self, part: Part) -> None:
        if sys.stderr.isatty():
            self.warn(f"Writing {part.key}")
