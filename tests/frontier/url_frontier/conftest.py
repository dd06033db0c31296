from types import SimpleNamespace

import pytest
from django.core.management import load_command_class
from django.db import connection

from tests.frontier.url_frontier.remote import Remote, running_node


@pytest.fixture
def transactional_db(django_db_setup, django_db_blocker):
    """Replaces pytest-django's, which spends longer on emptying every table than these tests take."""
    with django_db_blocker.unblock():
        yield
        with connection.cursor() as cursor:
            for table in ("queuedurl", "queue", "frontierstate", "frontiernode"):
                cursor.execute(f"DELETE FROM frontier_{table}")


@pytest.fixture
def clock(monkeypatch):
    """The store's clock, which stands still until the test moves it."""
    clock = SimpleNamespace(now=1_800_000_000)
    monkeypatch.setattr("frontier.queues.clock.now", lambda: clock.now)
    return clock


@pytest.fixture
def frontier_node(transactional_db, clock):
    with running_node() as node:
        yield node


@pytest.fixture
def remote(frontier_node):
    with Remote(frontier_node.port) as remote:
        yield remote


@pytest.fixture
def command(capsys):
    """Runs `zonewatch frontier ...` in this process."""

    def run(*arguments, expect=0):
        code = 0
        try:
            load_command_class("crawlerproject", "frontier").run_from_argv(
                ["zonewatch", "frontier", *map(str, arguments)]
            )
        except SystemExit as stop:
            code = stop.code
        result = capsys.readouterr()
        assert code == expect, result.err
        return result

    return run


@pytest.fixture
def uf(command, frontier_node):
    return lambda *arguments, **options: command("--host", "127.0.0.1", "-p", frontier_node.port, *arguments, **options)
