import sys

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from core import schema
from schedules.models import Category


def test_file_names_give_the_migrations_that_django_finds():
    assert schema.shipped_migrations() == set(MigrationLoader(None).disk_migrations)


def test_a_current_database_is_checked_without_loading_migrations(db, monkeypatch, django_assert_max_num_queries):
    monkeypatch.delattr(MigrationLoader, "load_disk")
    with django_assert_max_num_queries(4):
        schema.ensure_schema()


@pytest.mark.parametrize("app", ["scans", "an_app_of_the_future"])
def test_a_database_of_a_newer_release_is_refused(db, app):
    MigrationRecorder(connection).record_applied(app, "9999_later")
    with pytest.raises(CommandError, match=f"a newer release has migrated this database.*{app}.9999_later"):
        call_command("domains")


def test_a_missing_migration_is_noticed(db):
    assert not schema.is_behind(connection)
    MigrationRecorder(connection).record_unapplied(*max(schema.shipped_migrations()))
    assert schema.is_behind(connection)


def test_a_set_up_that_was_killed_before_its_default_rows_is_finished(db):
    Category.objects.all().delete()
    MigrationRecorder(connection).record_applied(*schema.UNFINISHED)
    call_command("migrate", verbosity=0)
    assert Category.objects.filter(name="Others").exists()
    assert not schema.is_behind(connection)


@pytest.mark.unmigrated
def test_commands_may_start_together_on_an_empty_database(installation):
    names = [f"name{number}.test" for number in range(3)]
    for name in names:
        (installation.folder / f"{name}.txt").write_text(name)
    started = [installation.start("import", f"{name}.txt") for name in names]
    assert [process.wait(200) for process in started] == [0, 0, 0], [each.err.read_text() for each in started]
    assert sorted(installation.run("domains").stdout.split()) == names


@pytest.mark.unmigrated
def test_a_failed_migration_changes_nothing(installation):
    failing = """
import sys
from django.db.models.signals import post_migrate
from crawlerproject.cli import main

def fail(**_):
    from django.db import connection
    connection.cursor().execute("SELECT * FROM no_such_table")

post_migrate.connect(fail)
main(sys.argv[1:])
"""
    program, installation.program = installation.program, [sys.executable, "-c", failing]
    assert "the database is as it was" in installation.run("migrate", expect=1).stderr
    installation.program = program
    assert "[X]" not in installation.run("showmigrations").stdout
    installation.run("migrate")
    assert "[ ]" not in installation.run("showmigrations").stdout
