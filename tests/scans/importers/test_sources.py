import gzip
import logging
import os
import time
from datetime import timedelta
from io import BytesIO
from ipaddress import ip_network

import psycopg2
import pytest
import time_machine
from django.utils import timezone

from abuse.models import Feed
from abuse.tasks.feeds import fetch_feeds
from core.models import Alarm
from scans.importers import uploads
from scans.importers.downloads import download
from scans.importers.rows import Unreadable
from scans.importers.sources import import_due_sources, last_import
from scans.models import Domain, Import, Source
from schedules.models import Operator
from schedules.operations.controls import record_operator
from schedules.tasks.imports import import_sources
from tests.support.servers import free_port

pytestmark = pytest.mark.django_db


def source(address, **fields):
    return Source.objects.create(name="registry", address=str(address), every_minutes=1440, **fields)


def run_after(**delay):
    with time_machine.travel(timezone.now() + timedelta(**delay)):
        import_due_sources(use_network=True)
    return Source.objects.get()


def active():
    return set(Domain.objects.filter(active=True).values_list("name", flat=True))


def test_a_url_is_imported_when_due_and_a_failure_raises_an_alarm(list_server, caplog):
    caplog.set_level(logging.DEBUG)
    made = source(f"{list_server.url}/SECRET/zone.gz", header="Auth-Key: SECRET", zone="test")
    import_due_sources(use_network=False)
    assert list_server.requests == [] and made.age is None

    assert run_after(seconds=0).error == "The server answered with status 404."
    assert '"registry" failed' in Alarm.objects.get(cleared_at=None).message
    list_server.replies["/SECRET/zone.gz"] = gzip.compress(b"a.test\n")
    assert run_after(minutes=30).succeeded_at is None
    assert run_after(minutes=61).error == ""
    assert active() == {"a.test"} and last_import().source == made
    assert not Alarm.objects.filter(cleared_at=None).exists()

    run_after(hours=20)
    assert [headers["Auth-Key"] for _, headers in list_server.requests] == ["SECRET"] * 2
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert Source.objects.get().is_stale
    assert "SECRET" not in caplog.text + str([*Alarm.objects.values(), *Import.objects.values()])


def test_confirming_applies_the_file_that_was_refused(tmp_path, content_store):
    path = tmp_path / "zone"
    path.write_text("".join(f"n{number}.test\n" for number in range(20)))
    source(path, zone="test")
    import_due_sources(use_network=False)
    path.write_text("n1.test\n")
    assert "remove 19" in run_after(days=1).error
    assert len(active()) == 20 and "refused" in Alarm.objects.get().message

    path.write_text("n2.test\n")
    refused = Import.objects.get(state="refused")
    assert uploads.confirm(refused, "admin")
    uploads.run_stored(refused.pk)
    assert active() == {"n1.test"}
    assert Alarm.objects.get().cleared_at and not list(content_store.glob("imports/*"))


def fetch(url, header="", seconds=20):
    into = BytesIO()
    download(url, header, into, max_bytes=10_000, seconds=seconds)
    return into.getvalue()


def drip(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    for _ in range(2000):
        handler.wfile.write(b"a")
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"a" * 10_001, "larger than the limit"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 10**6)), "larger than the limit"),
        ((200, {"Content-Length": 100}, b"a.test\n"), "broke off"),
        ((302, {"Location": "/"}, b""), "more than 5 times"),
        ((403, {}, b""), "Check the key"),
        (drip, "took too long"),
    ],
    ids=["large", "unpacked", "short", "loop", "denied", "slow"],
)
def test_download_limits(list_server, reply, cause):
    list_server.replies["/"] = reply
    with pytest.raises(Unreadable, match=cause):
        fetch(list_server.url, seconds=0.2 if reply is drip else 20)


def test_a_redirect_to_another_host_needs_a_permitted_address_and_gets_no_secret(list_server, settings):
    first = list_server.url.replace("127.0.0.1", "localhost")
    list_server.replies |= {"/": (302, {"Location": f"{list_server.url}/list"}, b""), "/list": b"a.test"}
    with pytest.raises(Unreadable, match="not public"):
        fetch(first)
    settings.ZONEWATCH_ALLOW_NETWORKS = [ip_network("127.0.0.1")]
    assert fetch(first, "Auth-Key: SECRET") == b"a.test"
    assert [headers["Auth-Key"] for _, headers in list_server.requests[-2:]] == ["SECRET", None]


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
def test_an_unreachable_server_gives_away_no_password(scheme, caplog):
    made = source(f"{scheme}://user:SECRET@127.0.0.1:{free_port()}/SECRET", query="SELECT 1")
    assert run_after(seconds=0).error.endswith("could not be reached.")
    assert made.place == f"{scheme}://127.0.0.1/…" and "SECRET" not in caplog.text


@pytest.fixture
def registry():
    """The registry's own table, in another database than ours."""
    database = psycopg2.connect(os.environ["TEST_DATABASE_URL"])
    database.autocommit = True
    cursor = database.cursor()
    schema = f"registry_{os.getpid()}"
    cursor.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
    cursor.execute("CREATE TABLE names AS SELECT 'a.test' AS label, date '2024-02-01' AS crdate, ARRAY['ok'] AS status")
    yield cursor, f"{schema}.names"
    cursor.execute(f"DROP SCHEMA {schema} CASCADE")
    database.close()


@pytest.mark.full
def test_a_query_is_imported(registry):
    source(os.environ["TEST_DATABASE_URL"], query=f"SELECT * FROM {registry[1]} WHERE label LIKE '%.test';")
    assert run_after(seconds=0).error == ""
    domain = Domain.objects.get()
    assert (domain.name, f"{domain.registered_at:%F}", domain.status) == ("a.test", "2024-02-01", "ok")


@pytest.mark.full
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT label FROM {} FOR UPDATE", "read-only transaction"),
        ("WITH gone AS (DELETE FROM {} RETURNING label) SELECT * FROM gone", "The query failed"),
        ("SELECT 1; COMMIT; DELETE FROM {}", "one SELECT"),
    ],
)
def test_a_query_cannot_write(registry, query, cause):
    cursor, table = registry
    source(os.environ["TEST_DATABASE_URL"], query=query.format(table))
    assert cause in run_after(seconds=0).error
    cursor.execute(f"SELECT count(*) FROM {table}")
    assert cursor.fetchone() == (1,)


def test_the_chores_send_nothing_before_the_operator_is_recorded(list_server):
    source(f"{list_server.url}/zone")
    Feed.objects.create(name="feed", address=f"{list_server.url}/feed", every_minutes=60)
    import_sources()
    fetch_feeds()
    assert list_server.requests == []
    record_operator(Operator(name="R", email="a@r.test", url="https://r.test", approved_by="B"), "tester")
    import_sources()
    fetch_feeds()
    assert [path for path, _ in list_server.requests] == ["/zone", "/feed"]
