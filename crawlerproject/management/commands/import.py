import os
import time
from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from scans.importers.importing import State, new_import, run_import
from scans.importers.rows import Hints, Unreadable
from scans.importers.uploads import remove_settled_files
from scans.models import Import

_PROGRESS_SECONDS = 2


class Command(commands.Command):
    help = "Add domains from a list, a table, a workbook, a zone file or JSON."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="plain, gzip, bzip2 or zip; - is standard input")
        parser.add_argument(
            "--zone", metavar="ORIGIN", help="the file is this whole zone (. for the root): names it lacks are gone"
        )
        parser.add_argument(
            "--confirm", action="store_true", help="go ahead though the file seems truncated or removes many names"
        )
        parser.add_argument("--column", default="", help="the title or number of the column that holds the names")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], default="", help="how to read 01/02/2026")
        parser.add_argument("--encoding", default="", help="of a file that is neither Unicode nor Windows-1252")

    def handle(self, *_: Any, file: str, zone: str | None, confirm: bool, **options: Any) -> None:
        if zone is not None and not zone.strip():
            raise CommandError("--zone is empty. The root is written as a dot.", returncode=commands.USAGE)
        title = "standard input" if file == "-" else os.path.basename(file) or file
        user = shell_user()
        hints = Hints(options["encoding"], options["date_order"], options["column"])
        try:
            record = new_import(title, user, zone=zone or "", hints=hints, confirmed_by=user if confirm else "")
        except Unreadable as error:
            raise CommandError(str(error), returncode=commands.USAGE) from None
        self.shown_at = time.monotonic()
        run_import(record, file, lambda line, cause: self.warn(f"line {line}: {cause}"), self.show_progress)
        remove_settled_files()
        for note in record.notes:
            self.warn(note)
        if record.state == State.REFUSED:
            raise CommandError(
                f"{record.title} is refused, and nothing was changed. {record.message} "
                "If the file is right, run this again with --confirm."
            )
        if record.state != State.DONE:
            raise CommandError(f"{record.title}: {record.message} Nothing was changed.")
        self.stdout.write(record.summary)

    def show_progress(self, record: Import) -> None:
        if record.state == State.APPLYING and record.rows >= 100_000:
            self.warn(f"Read {record.rows:,} rows. Comparing and saving them…")
        elif record.rows and time.monotonic() - self.shown_at >= _PROGRESS_SECONDS:
            self.shown_at = time.monotonic()
            self.warn(f"Read {record.rows:,} rows" + (f" ({record.fraction:.0%})" if record.fraction else ""))
