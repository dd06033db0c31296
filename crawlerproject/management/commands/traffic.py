from collections.abc import Iterator
from datetime import date
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from scans.importers.rows import Unreadable
from scans.importers.streams import File
from scans.traffic.importing import import_counts
from scans.traffic.reading import CountHints, QueryCount, read_counts
from scans.traffic.sources import query_result

_BAD_ROWS_SHOWN = 100


class Command(commands.Command):
    help = "Import each domain's daily number of DNS queries, from CSV, Parquet or SQL."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "files", nargs="*", metavar="FILE", help="with the columns domain, day and queries; - is standard input"
        )
        parser.add_argument("--database", metavar="URL", help="postgresql://user@host/database, in place of files")
        parser.add_argument("--query", metavar="SELECT", help="what to ask that database")
        parser.add_argument("--day", type=date.fromisoformat, metavar="YYYY-MM-DD", help="if there is no such column")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], default="", help="how to read 01/02/2026")
        parser.add_argument("--encoding", default="", help="of a file that is neither Unicode nor Windows-1252")

    def handle(self, *_: Any, files: list[str], database: str | None, query: str | None, **options: Any) -> None:
        if bool(files) == bool(database) or bool(database) != bool(query):
            raise CommandError("Give either files, or --database and --query.", returncode=commands.USAGE)
        self.hints = CountHints(options["day"], options["date_order"], options["encoding"])
        self.bad_rows = 0
        counts = self.from_database(database, query) if database and query else self.from_files(files)
        try:
            outcome = import_counts(counts, shell_user())
        except Unreadable as error:
            raise CommandError(f"{error} Nothing was changed.") from None
        self.stdout.write(f"{outcome}; bad rows: {self.bad_rows:,}" if self.bad_rows else str(outcome))

    def from_database(self, address: str, query: str) -> Iterator[QueryCount]:
        with query_result(address, query) as result:
            yield from self.read(result, "the query's result")

    def from_files(self, files: list[str]) -> Iterator[QueryCount]:
        for file in dict.fromkeys(files):
            yield from self.read(file, "standard input" if file == "-" else file)

    def read(self, file: File, title: str) -> Iterator[QueryCount]:
        def on_bad_row(line: int, cause: str) -> None:
            self.bad_rows += 1
            if self.bad_rows <= _BAD_ROWS_SHOWN:
                self.warn(f"{title}, line {line}: {cause}")

        try:
            yield from read_counts(file, on_bad_row, self.hints)
        except Unreadable as error:
            raise Unreadable(f"{title}: {error}") from None
