"""Keeps commands off a database whose schema is not this release's, and sets up a new one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import Error, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from core.postgresql import require_own_session

Migration = tuple[str, str]

_ADVISORY_LOCK = 0x7A6F6E65
# The first release recorded this while it migrated, so a database whose set-up was killed may hold it.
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


def create_tables(database: BaseDatabaseWrapper) -> None:
    """Makes today's tables straight from the models, and records every migration as applied.

    That is many times quicker than replaying the migrations. It does for an empty SQLite database only, since on
    PostgreSQL they also make partitions and indexes that no model describes.
    """
    from django.db.migrations.recorder import MigrationRecorder

    with database.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(database):
                editor.create_model(model)
    recorder = MigrationRecorder(database)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(
        recorder.Migration(app=app, name=name) for app, name in sorted(shipped_migrations())
    )


def ensure_schema() -> None:
    """Sets up an empty database, and upgrades an embedded one. Raises CommandError if a cluster's is behind."""
    with one_migrator():  # waits for a migration that is under way
        if not is_behind(connection):
            return
        # Other machines may still run the older release, so only the operator knows when it is safe.
        if connection.vendor == "postgresql" and applied_migrations(connection):
            raise CommandError(
                f"this database is from before zonewatch {settings.ZONEWATCH_VERSION}. Take a backup, "
                "stop the services on every machine, and run `zonewatch migrate`."
            )
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def all_or_nothing(database: BaseDatabaseWrapper) -> Iterator[None]:
    """Runs the migrations in the block, and the making of default rows, in one transaction."""
    from django.db.migrations.recorder import MigrationRecorder

    with one_migrator():
        is_behind(database)  # refuses the database of a newer release
        # SQLite's schema editor needs foreign keys off, and they cannot be turned off inside a transaction.
        with database.constraint_checks_disabled(), transaction.atomic(database.alias):
            yield
            MigrationRecorder(database).record_unapplied(*UNFINISHED)
