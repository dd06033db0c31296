from typing import Any

from django.core.management.base import CommandError, CommandParser

from abuse.parties import registrar_import
from core import commands
from core.audit import shell_user
from scans.importers.rows import Unreadable


class Command(commands.Command):
    help = "Import registrars' abuse addresses and languages."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a table with the columns registrar, email and perhaps language")

    def handle(self, *_: Any, file: str, **options: Any) -> None:
        try:
            result = registrar_import.save(registrar_import.read(file), shell_user())
        except Unreadable as error:
            raise CommandError(str(error)) from None
        if result.warning:
            self.warn(result.warning)
        self.stdout.write(f"Registrars: {result}")
