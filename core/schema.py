"""Brings the database up to date before a command uses it, so that there is no set-up step."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import Error, connection
from django.db.backends.base.base import BaseDatabaseWrapper

from core.postgresql import require_own_session

Migration = tuple[str, str]

_ADVISORY_LOCK = 0x7A6F6E65
# On record while we migrate. Default rows are made after the last migration, and a kill may come between.
UNFINISHED = ("zonewatch", "unfinished")


@contextmanager
def one_migrator() -> Iterator[None]:
    if connection.vendor == "postgresql":
        require_own_session()
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
            try:
                yield
            finally:
                with suppress(Error):  # a lost connection has given it up already
                    cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
    else:
        with (settings.ZONEWATCH_HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def shipped_migrations() -> set[Migration]:
    """Lists this release's migrations by file name: importing them costs every command over a tenth of a second."""
    found = set()
    for app in apps.get_app_configs():
        with suppress(FileNotFoundError):
            names = os.listdir(os.path.join(app.path, "migrations"))
            found |= {(app.label, name[:-3]) for name in names if name.endswith(".py") and name[0] not in "_~."}
    return found


def applied_migrations(database: BaseDatabaseWrapper) -> set[Migration]:
    with database.cursor() as cursor:
        if "django_migrations" not in database.introspection.table_names(cursor):
            return set()
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def is_behind(database: BaseDatabaseWrapper) -> bool:
    """Does the database need migrating? Raises CommandError if a newer release has migrated it."""
    applied = applied_migrations(database)
    shipped = shipped_migrations()
    if unknown := applied - shipped - {UNFINISHED}:
        from django.db.migrations.loader import MigrationLoader

        squashed = {key for each in MigrationLoader(None).disk_migrations.values() for key in each.replaces}
        if unknown := unknown - squashed:
            raise CommandError(
                f"a newer release has migrated this database: zonewatch {settings.ZONEWATCH_VERSION} does not know "
                f"{'.'.join(min(unknown))}. Install that release here, or restore a backup from before the upgrade."
            )
    return UNFINISHED in applied or not shipped <= applied


def ensure_schema() -> None:
    # The check too is under the lock, so that nobody starts on a database that another is still setting up.
    with one_migrator():
        if is_behind(connection):
            from django.db.migrations.recorder import MigrationRecorder

            recorder = MigrationRecorder(connection)
            recorder.record_applied(*UNFINISHED)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            recorder.record_unapplied(*UNFINISHED)
