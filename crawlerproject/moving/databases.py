"""The move itself: one transaction on the target, while nobody else can open the source."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management.sql import emit_post_migrate_signal
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler

from core import schema
from crawlerproject.moving import CannotMove
from crawlerproject.moving.tables import Model, copy_table, count_rows, stored_models, table_of
from scans import partitions
from scans.limits import data_classes
from scans.models import Domain
from schedules.models import Host

_IN_USE = "the embedded installation is in use: stop `serve`, `tick` and every other command first"


def _open(database: dict[str, Any]) -> BaseDatabaseWrapper:
    return ConnectionHandler({DEFAULT_DB_ALIAS: database})[DEFAULT_DB_ALIAS]


@contextmanager
def _sole_use_of_source() -> Iterator[BaseDatabaseWrapper]:
    path = connection.settings_dict["NAME"]
    if not os.path.exists(path):
        raise CannotMove(f"there is no embedded database at {path}: is ZONEWATCH_HOME right?")
    connection.close()
    # In this mode the first read fails if any other process has the file open, and the lock stays until we close it.
    pragmas = "PRAGMA locking_mode=EXCLUSIVE; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA query_only=ON"
    source = _open({**connection.settings_dict, "OPTIONS": {"timeout": 1, "init_command": pragmas}})
    with ExitStack() as held:
        held.callback(source.close)
        try:
            lock = held.enter_context((settings.ZONEWATCH_HOME / "unattended.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            behind = schema.is_behind(source)
        except (BlockingIOError, OperationalError) as error:
            if isinstance(error, BlockingIOError) or "locked" in str(error):
                raise CannotMove(_IN_USE) from None
            raise
        if behind:
            raise CannotMove("the embedded database is of an older release: `zonewatch doctor` upgrades it")
        yield source


@contextmanager
def _as_default(database: dict[str, Any]) -> Iterator[None]:
    """Makes the database the default connection, which migrations, partitions and default rows all go to."""
    before = connections[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = _open(database)
    try:
        yield
    finally:
        connection.close()
        connections[DEFAULT_DB_ALIAS] = before
        ContentType.objects.clear_cache()


def _not_empty(table: str) -> CannotMove:
    return CannotMove(f"the PostgreSQL database is not empty (see its table {table}): create a new one")


def _refuse_if_plainly_in_use() -> None:
    """Refuses a target with foreign tables, domains or users, before anything is migrated or locked there."""
    tables = set(connection.introspection.table_names())
    if foreign := tables - {"django_migrations", *(model._meta.db_table for model in stored_models())}:
        raise _not_empty(min(foreign))
    for model in (Domain, User):
        if model._meta.db_table in tables and model._base_manager.exists():
            raise _not_empty(model._meta.db_table)


def _clear_default_rows(models: list[Model]) -> None:
    """Empties the target. Refuses one with rows in a table that neither migrating nor `doctor` writes to."""
    tables = ",".join(map(table_of, models))
    with connection.cursor() as cursor:
        cursor.execute(f"LOCK TABLE {tables}")
        found = {model: count_rows(connection, model) for model in models if model is not Host}
        cursor.execute(f"TRUNCATE {tables}")
    with transaction.atomic():
        ContentType.objects.clear_cache()
        emit_post_migrate_signal(0, False, DEFAULT_DB_ALIAS)
        for model, count in found.items():
            if count and not count_rows(connection, model):
                raise _not_empty(model._meta.db_table)
        transaction.set_rollback(True)


def _make_partitions(source: BaseDatabaseWrapper) -> None:
    with source.cursor() as cursor:
        cursor.execute(f"SELECT DISTINCT data_class, substr(collected_at, 1, 13) FROM {partitions.TABLE}")
        hours = {(name, datetime.fromisoformat(hour).replace(tzinfo=UTC)) for name, hour in cursor.fetchall()}
    if unknown := {name for name, _ in hours} - data_classes().keys():
        raise CannotMove(f"there are observations of the class {min(unknown)!r}: install its scan type again")
    partitions.ensure_partitions(hours)


def _keep_identity(source: BaseDatabaseWrapper) -> None:
    """Copies the time of the first migration, by which exports know their installation."""
    with source.cursor() as cursor:
        cursor.execute("SELECT CAST(applied AS text) FROM django_migrations ORDER BY id LIMIT 1")
        made = datetime.fromisoformat(cursor.fetchone()[0]).replace(tzinfo=UTC)
    applied = MigrationRecorder.Migration.objects
    applied.filter(pk=applied.earliest("pk").pk).update(applied=made)


@contextmanager
def moving_to(database: dict[str, Any], tell: Callable[[str], None]) -> Iterator[dict[str, int]]:
    """Copies every table, and gives their numbers of rows. They are committed when the block ends without an error."""
    with _sole_use_of_source() as source, _as_default(database):
        _refuse_if_plainly_in_use()
        schema.ensure_schema()
        models, counts = stored_models(), {}
        # Commands that start on the target meanwhile wait for the end.
        with schema.one_migrator(), transaction.atomic():
            _clear_default_rows(models)
            _keep_identity(source)
            _make_partitions(source)
            for model in models:  # in any order, because foreign keys are deferred
                counts[model._meta.db_table] = count = copy_table(source, model)
                if count:
                    tell(f"{count:>12,}  {model._meta.db_table}")
            with connection.cursor() as cursor:
                cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
                cursor.execute(f"ANALYZE {','.join(map(table_of, models))}")
            yield counts
