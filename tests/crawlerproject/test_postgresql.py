"""Poolers, users with too few rights, and lists of hosts."""

import os
import re
import uuid
from contextlib import closing

import psycopg2
import pytest
from django.core.exceptions import ImproperlyConfigured
from psycopg2.extensions import parse_dsn

from crawlerproject.environment import postgresql_database
from tests.support.servers import PgBouncer, Postgres, free_port

URL = "ZONEWATCH_DATABASE_URL"


def verdict(installation):
    return re.search(r"^\w+ +Database .*", installation.run("doctor", expect=None).stdout, re.M)[0]


def execute(url, statement):
    with closing(psycopg2.connect(url)) as database:
        database.autocommit = True
        database.cursor().execute(statement)


@pytest.fixture
def stranger():
    """A user who owns nothing. It goes with the server."""
    name = f"stranger_{uuid.uuid4().hex}"
    execute(os.environ["TEST_DATABASE_URL"], f"CREATE ROLE {name} LOGIN")
    return name


@pytest.mark.full
@pytest.mark.parametrize("round_robin", [False, True])
def test_a_pooler_in_transaction_mode_is_refused(practising, round_robin):
    with PgBouncer("transaction", round_robin) as pooler:
        practising.env[URL] = url = pooler.url(practising.database)
        if round_robin:  # two open transactions leave it two servers to take turns with
            with closing(psycopg2.connect(url)) as one, closing(psycopg2.connect(url)) as two, one, two:
                one.cursor().execute("SELECT 1")
                two.cursor().execute("SELECT 1")
            assert "transaction mode" in practising.run("domains", expect=1).stderr
        else:
            assert re.match("FAILED .*transaction mode", verdict(practising))


@pytest.mark.full
def test_a_pooler_in_session_mode_works(practising):
    with PgBouncer("session") as pooler:
        practising.env[URL] = pooler.url(practising.database)
        assert verdict(practising).startswith("ok")


@pytest.mark.full
@pytest.mark.unmigrated
def test_a_user_who_may_not_create_tables_is_told_so(practising, stranger):
    execute(practising.env[URL], "REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # the default since PostgreSQL 15
    practising.env[URL] += f"&user={stranger}"
    (line,) = practising.run("migrate", expect=1).stderr.splitlines()
    assert "must own the database" in line
    assert re.match("FAILED .*may not create tables", verdict(practising))


@pytest.mark.full
def test_a_user_who_does_not_own_the_tables_is_told_so(practising, stranger):
    execute(practising.env[URL], f"GRANT ALL ON SCHEMA public TO {stranger}")
    practising.env[URL] += f"&user={stranger}"
    (line,) = practising.run("domains", expect=1).stderr.splitlines()
    assert "permission denied" in line and "must own the database" in line
    assert re.match("FAILED .*does not own the table", verdict(practising))


@pytest.mark.full
def test_a_list_of_hosts_leads_past_a_dead_server_and_a_standby(practising):
    primary = parse_dsn(practising.env[URL])["port"]
    standby = Postgres()
    (standby.folder / "data/standby.signal").touch(0o644)
    with standby:
        practising.env[URL] = standby.url()
        assert re.match("FAILED .*read-only", verdict(practising))
        # The standby lacks our database, which ends libpq's search, so this part uses one that both have.
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), standby.port, primary))
        practising.env[URL] = f"postgresql://postgres@{hosts}/postgres"
        program = "from django.db import connection as c; c.connect(); print(c.connection.info.port)"
        assert practising.run("shell", "-v0", "-c", program).stdout.strip() == primary


@pytest.mark.parametrize(
    ("servers", "host", "port"),
    [
        ("db.test", "db.test", ""),
        ("[2001:db8::1]:6432", "2001:db8::1", 6432),
        ("%2Frun%2FPostgres", "/run/Postgres", ""),
        ("a.test,b.test", "a.test,b.test", ","),
        ("a.test:5433,[2001:db8::1],b.test:5434", "a.test,2001:db8::1,b.test", "5433,,5434"),
    ],
)
def test_hosts_and_ports(servers, host, port):
    found = postgresql_database(f"postgresql://me:p,a@s%2Fs@{servers}/zone?sslmode=require")
    assert [found[key] for key in ("USER", "PASSWORD", "HOST", "PORT")] == ["me", "p,a@s/s", host, port]
    assert found["OPTIONS"].get("target_session_attrs") == ("read-write" if "," in host else None)


@pytest.mark.parametrize("url", ["postgresql://a.test:1,b.test:x/zone", "postgresql://a.test/", "mysql://a.test/zone"])
def test_a_bad_url_stops_start_up(url):
    with pytest.raises(ImproperlyConfigured, match=URL):
        postgresql_database(url)
