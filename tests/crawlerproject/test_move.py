import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import psycopg2
import pytest
from django.core.files.storage import FileSystemStorage, default_storage

from crawlerproject.moving import CannotMove
from crawlerproject.moving.content import copy_content
from tests.support.installation import Installation

# Values that a careless copy would change, and a key that was used and deleted.
AWKWARD = r"""
from datetime import UTC, datetime, timedelta
from django.contrib.auth.models import Group, User
from frontier.models import AddressRate, OptOut
from scans.models import Certificate, Observation
from schedules.models import Category
moment = datetime.now(UTC).replace(microsecond=123457)
Certificate.objects.create(sha256="bytes", der=bytes(range(256)) * 20_000, collected_at=moment)
Certificate.objects.create(sha256="empty", der=b"", collected_at=moment)
OptOut.objects.create(domain="a.test", asked_by="\\N", reason="tab\t\\.\r\n\\.\nå😀", created_at=moment)
OptOut.objects.create(pk=500, domain="b.test").delete()
AddressRate.objects.create(network="192.0.2.0/24", rate=0.1 + 0.2)
Observation.objects.create(domain_id=1, collected_at=moment - timedelta(days=99), kind="dns", data_class="dns")
Category.objects.filter(name="New").update(name="Fresh")
User.objects.create_user("analyst").groups.set(Group.objects.all())
from abuse.models import Recipient
from allauth.mfa.totp.internal.auth import TOTP
Recipient.objects.create(name="MISP", format="misp", url="https://misp.test/", secret="hunter2")
TOTP.activate(User.objects.get(username="analyst"), "JBSWY3DPEHPK3PXP")
"""
EVERY_ROW = """
import json
from django.apps import apps
tables = {}
for model in apps.get_models(include_auto_created=True):
    rows = model._base_manager.values_list(*(field.attname for field in model._meta.concrete_fields))
    plain = lambda value: bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
    tables[model._meta.label] = sorted(json.dumps(row, default=plain, sort_keys=True) for row in rows)
from classification.records import records
from core.bulk import to_json
from scans.models import Capture, Domain
from scans.warc import read_capture
tables["records"] = json.loads(to_json(records(list(Domain.objects.order_by("pk")))))
tables["pages"] = [read_capture(each).body.hex() for each in Capture.objects.order_by("pk")]
print(json.dumps(tables))
"""


def python(installation, code):
    return installation.run("shell", "--no-imports", "-c", f"exec({code!r}, {{}})").stdout


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in found}


def query(url, sql):
    with closing(psycopg2.connect(url)) as database, database, database.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    with closing(Installation(tmp_path_factory.mktemp("demo"))) as made:
        made.run("demo", "--no-serve")
    return made.home / "demo"


@pytest.fixture
def embedded(demo_home, tmp_path):
    """The demo's data on SQLite, while `installation` is the empty target."""
    with closing(Installation(tmp_path / "embedded")) as made:
        shutil.copytree(demo_home, made.home)
        del made.env["ZONEWATCH_DATABASE_URL"]
        yield made


@pytest.mark.full
@pytest.mark.unmigrated
def test_everything_arrives_after_a_failed_attempt_and_the_source_is_untouched(embedded, installation, tmp_path):
    url, store = installation.env["ZONEWATCH_DATABASE_URL"], tmp_path / "store"
    python(embedded, AWKWARD)
    with closing(sqlite3.connect(embedded.home / "zonewatch.sqlite3")) as source, source:
        source.execute("UPDATE scans_domain SET status = ? WHERE id = 3", ["x" * 201])
    failed = embedded.run("move", url, expect=1)
    assert 'rowid 3, column status of the table "scans_domain"' in failed.stderr
    assert query(url, "SELECT count(*) FROM frontier_optout") == [(0,)]
    with closing(sqlite3.connect(embedded.home / "zonewatch.sqlite3")) as source, source:
        source.execute("UPDATE scans_domain SET status = '' WHERE id = 3")
    before, on_disk = json.loads(python(embedded, EVERY_ROW)), files(embedded.home)

    said = embedded.run("move", url, "--content-store", store).stdout

    assert files(embedded.home) == on_disk
    assert files(store) == files(embedded.home / "content")
    assert f"ZONEWATCH_CONTENT_STORE  to {store}" in said and str(embedded.home / "secret_key") in said
    installation.env["ZONEWATCH_CONTENT_STORE"] = str(store)
    after = json.loads(python(installation, EVERY_ROW))
    assert all(before[name] for name in ("scans.Observation", "abuse.Case", "records", "pages"))
    assert [name for name in before if before[name] != after[name]] == ["retention.OldCopy"]
    assert query(url, "SELECT nextval(pg_get_serial_sequence('frontier_optout', 'id'))") == [(501,)]
    assert "is missing" in installation.run("secrets", expect=1).stderr
    assert str(embedded.home / "encryption_key") in said
    installation.env["ZONEWATCH_ENCRYPTION_KEY"] = (embedded.home / "encryption_key").read_text()
    assert "can read them" in installation.run("secrets").stdout
    assert "is not empty (see its table scans_domain)" in embedded.run("move", url, expect=1).stderr
    assert "exported rows" in installation.run("erase", "paypal-account-verify.test").stdout  # the demo's export
    assert not list(embedded.home.glob("zonewatch.sqlite3*")) and not files(embedded.home / "content" / "warc")
    assert files(store / "warc")


@pytest.mark.full
@pytest.mark.unmigrated
def test_a_source_in_use_and_a_target_with_other_tables_are_refused(embedded, installation):
    url = installation.env["ZONEWATCH_DATABASE_URL"]
    query(url, "CREATE TABLE invoices (id int)")
    with closing(sqlite3.connect(embedded.home / "zonewatch.sqlite3")) as idle:
        idle.execute("SELECT count(*) FROM scans_domain").fetchall()
        assert "is in use" in embedded.run("move", url, expect=1).stderr
    assert "not empty (see its table invoices)" in embedded.run("move", url, expect=1).stderr
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("invoices",)]


@pytest.fixture
def old_store(tmp_path):
    (tmp_path / "old/warc/day").mkdir(parents=True)
    (tmp_path / "old/warc/day/a.warc.gz").write_bytes(b"pages")
    return FileSystemStorage(tmp_path / "old")


def test_content_goes_to_a_bucket_and_a_second_attempt_writes_it_again(old_store, bucket):
    bucket["store/warc/day/a.warc.gz"] = b"pag"
    assert copy_content(old_store, default_storage) == 1
    assert bucket == {"store/warc/day/a.warc.gz": b"pages"}


def test_content_is_copied_neither_onto_itself_nor_among_other_files(old_store, tmp_path):
    (tmp_path / "link").symlink_to("old")
    before = files(tmp_path / "old")
    with pytest.raises(CannotMove, match="is the present one"):
        copy_content(old_store, FileSystemStorage(tmp_path / "link"))
    with pytest.raises(CannotMove, match="not empty"):
        copy_content(old_store, FileSystemStorage(tmp_path))
    assert files(tmp_path / "old") == before
