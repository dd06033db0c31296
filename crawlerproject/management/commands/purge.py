from typing import Any

from django.core.management.base import CommandError, CommandParser

from core import commands
from core.audit import shell_user
from retention.holdings.old_copies import forget_old_copies
from retention.models.records import describe_counts
from retention.purge import preview, purge


class Command(commands.Command):
    help = "Remove the data that has reached its maximum age, or is about to."
    needs_clock = True

    def add_arguments(self, parser: CommandParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--dry-run", action="store_true", help="count what would go, and change nothing")
        choice.add_argument(
            "--compact",
            action="store_true",
            help="rebuild SQLite's file to give its free space back; scans wait meanwhile",
        )
        choice.add_argument(
            "--forget-old-copy", action="store_true", help="stop looking for what `move` left, which you have deleted"
        )

    def handle(self, *args: Any, dry_run: bool, compact: bool, forget_old_copy: bool, **options: Any) -> None:
        if dry_run:
            try:
                self.stdout.write(describe_counts("Would remove", preview()))
            except OSError as error:
                raise CommandError(f"a store cannot be read: {error}") from error
            return
        if forget_old_copy:
            forget_old_copies(shell_user())
        record = purge(shell_user(), compact=compact)
        self.stdout.write(describe_counts("Removed", record.removed))
        if record.warning:
            self.warn(f"Not purged: {record.warning}.")
        if record.error:
            raise CommandError(f"the purge is not complete: {record.error}")
