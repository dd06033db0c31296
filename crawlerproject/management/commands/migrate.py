from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.core.management.sql import emit_post_migrate_signal
from django.db import Error, connections

from core.postgresql import missing_rights
from core.schema import all_or_nothing, create_tables

_SPECIAL_USES = ("app_label", "fake", "plan", "check_unapplied", "prune")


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

    def handle(self, *args: Any, **options: Any) -> None:
        is_plain = not any(options[name] for name in _SPECIAL_USES)
        if is_plain and self.database.vendor == "sqlite" and not self.database.introspection.table_names():
            create_tables(self.database)
            emit_post_migrate_signal(options["verbosity"], options["interactive"], self.database.alias)
            if options["verbosity"]:
                self.stdout.write("Set up a new database.")
        else:
            super().handle(*args, **options)

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        # PostgreSQL will not alter a table whose deferred checks are still pending from an earlier migration.
        if action.endswith("apply_success") and self.database.vendor == "postgresql":
            self.database.check_constraints()
        super().migration_progress_callback(action, migration, fake)
