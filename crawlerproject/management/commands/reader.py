from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import ProgrammingError, connection

from core import commands
from core.audit import audit, shell_user


class Command(commands.Command):
    help = "Create or refresh the SQL views, and a PostgreSQL role that can read nothing else."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("role", metavar="ROLE", nargs="?", default="zonewatch_reader", help="default: %(default)s")
        parser.add_argument("--new-password", action="store_true", help="replace the password of a role that exists")

    def handle(self, *args: Any, role: str, new_password: bool, **options: Any) -> None:
        from reports.export.sql_access import set_up_reader
        from reports.export.sql_views import SCHEMA

        if connection.vendor != "postgresql":
            raise CommandError(
                "the views need PostgreSQL. On SQLite, run `zonewatch export` and query that with DuckDB."
            )
        try:
            password = set_up_reader(role, new_password)
        except ValueError as error:
            raise CommandError(error, returncode=commands.USAGE) from error
        except ProgrammingError as error:
            needs = "The database's user needs CREATEROLE, and must own the database"
            raise CommandError(f"PostgreSQL refused: {str(error).splitlines()[0]}. {needs}.") from error
        audit(shell_user(), "SQL reader set up", f"{role}{', with a new password' if password else ''}")
        self.stdout.write(f"Database: {connection.settings_dict['NAME']}\nSchema: {SCHEMA}\nUser: {role}")
        self.stdout.write(f"Password: {password}" if password else "The password has not changed.")
