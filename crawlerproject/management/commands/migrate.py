from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import Error, connections

from core.postgresql import missing_rights
from core.schema import all_or_nothing


class Command(migrate.Command):
    help = "Upgrade the database to this release. If any step fails, nothing is changed."

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.database = connections[options["database"]]
        try:
            with all_or_nothing(self.database):
                return super().execute(*args, **options)
        except Error as error:
            cause = missing_rights(error) or " ".join(str(error).split())
            raise CommandError(f"the migration failed, and the database is as it was: {cause}") from error

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        # PostgreSQL will not alter a table whose deferred checks are still pending from an earlier migration.
        if action.endswith("apply_success") and self.database.vendor == "postgresql":
            self.database.check_constraints()
        super().migration_progress_callback(action, migration, fake)
