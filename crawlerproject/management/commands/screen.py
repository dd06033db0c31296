from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import bulk, commands
from scans.importers.decoding import check_encoding
from scans.importers.reading import Reading
from scans.importers.rows import Hints, Unreadable
from scans.importers.www_rows import WwwRows


class Command(commands.Command):
    help = "Score names before they are delegated, and print one line of JSON for each. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="any file that `import` reads; - is standard input")
        parser.add_argument("--zone", metavar="ORIGIN", help="the zone of a list of bare labels, or of a zone file")
        parser.add_argument("--column", default="", help="the title or number of the column that holds the names")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], default="", help="how to read 01/02/2026")
        parser.add_argument("--encoding", default="", help="of a file that is neither Unicode nor Windows-1252")

    def handle(self, *_: Any, file: str, zone: str | None, encoding: str, **options: Any) -> None:
        from abuse.risk.screening import screen

        try:
            hints = Hints(encoding and check_encoding(encoding), options["date_order"], options["column"])
            reading = Reading(file, lambda line, cause: self.warn(f"line {line}: {cause}"), zone or None, hints)
        except Unreadable as error:
            raise CommandError(str(error), returncode=commands.USAGE) from None
        www_rows = WwwRows(reading.origin)
        rows = (row if reading.is_zone_file else www_rows.domain_row(row) for row in reading)
        try:
            for results in bulk.chunks(screen(rows, with_restricted=True), 1000):
                self.stdout.write("\n".join(map(bulk.to_json, results)))
        except Unreadable as error:
            raise CommandError(f"{file}: {error}") from None
        for note in filter(None, [*reading.notes, *www_rows.notes, reading.doubt]):
            self.warn(note)
