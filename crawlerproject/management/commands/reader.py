from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import ProgrammingError, connection

from core import commands
from core.audit import audit, shell_user

_READER = "zonewatch_reader"
_CASE_READER = "zonewatch_case_reader"


class Command(commands.Command):
    help = "Create or refresh the SQL views, and a PostgreSQL role that can read nothing else."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "role", metavar="ROLE", nargs="?", help=f"default: {_READER}, or with --cases {_CASE_READER}"
        )
        parser.add_argument(
            "--cases",
            action=BooleanOptionalAction,
            help="let the role see abuse cases from now on, or no longer; a new role does not",
        )
        parser.add_argument("--new-password", action="store_true", help="replace the password of a role that exists")

    def handle(self, *args: Any, role: str | None, new_password: bool, cases: bool | None, **options: Any) -> None:
        from reports.export.sql_access import sees_cases, set_up_reader
        from reports.export.sql_case_views import CASE_SCHEMA
        from reports.export.sql_views import SCHEMA

        if connection.vendor != "postgresql":
            raise CommandError(
                "the views need PostgreSQL. On SQLite, run `zonewatch export` and query that with DuckDB."
            )
        role = role or (_CASE_READER if cases else _READER)  # so that --cases never opens them to the researchers' role
        try:
            password = set_up_reader(role, new_password, cases)
        except ValueError as error:
            raise CommandError(error, returncode=commands.USAGE) from error
        except ProgrammingError as error:
            needs = "The database's user needs CREATEROLE, and must own the database"
            raise CommandError(f"PostgreSQL refused: {str(error).splitlines()[0]}. {needs}.") from error
        with_cases = sees_cases(role)
        detail = role + (", with abuse cases" if with_cases else "") + (", with a new password" if password else "")
        audit(shell_user(), "SQL reader set up", detail)
        self.stdout.write(f"Database: {connection.settings_dict['NAME']}\nSchema: {SCHEMA}\nUser: {role}")
        self.stdout.write(f"Cases: in the schema {CASE_SCHEMA}" if with_cases else "Cases: not shown")
        self.stdout.write(f"Password: {password}" if password else "The password has not changed.")
