"""Exports and stored content in a real S3 server."""

import gzip
import io
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError

from crawlerproject import environment
from demo.practice import PracticeDomain, html
from reports.export.store import ExportStore
from reports.models import ExportTarget
from retention.erasure import erase
from retention.purge import purge
from scans.models import Domain, Limit
from tests.reports.export.exported import export, observe
from tests.retention import store
from tests.retention.store import ago
from tests.support.s3 import SeaweedFs

pytestmark = [pytest.mark.full, pytest.mark.django_db]


@pytest.fixture(scope="module")
def s3():
    with SeaweedFs() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


def exported(s3, table):
    files = s3.objects(f"export/{table}/").values()
    return sorted(name for file in files for name in pq.read_table(io.BytesIO(file))["domain"].to_pylist())


def test_export_purge_and_erasure(s3, content_store):
    observe("old.test", ago(days=20), ["content"])
    observe("gone.test", kinds=["content", "labels"])
    export(s3.url("export"))
    observe("kept.test", kinds=["content", "labels"])
    export(s3.url("export/"))
    assert exported(s3, "assets") == ["gone.test", "kept.test", "old.test"]
    assert ExportTarget.objects.count() == 1 and s3.objects("export/_SUCCESS") and not s3.objects("export/_drafts")
    (spark,) = s3.objects("export/_definitions/spark.sql").values()
    assert b"LOCATION 's3a://zonewatch/export/labels'" in spark

    Limit.objects.create(data_class="content", days=10)
    assert purge("test").error == ""
    assert erase(store.domain("gone.test"), "test").error == ""
    assert exported(s3, "assets") == exported(s3, "labels") == ["kept.test"]


def test_a_file_that_is_uploaded_in_parts_appears_only_when_it_is_published(s3):
    place, content = ExportStore(s3.url("large")), bytes(range(256)) * 100_000
    with place.open_draft("table/file") as file:
        file.write(content)
    assert not s3.objects("large/table")
    place.publish("table/file")
    assert s3.objects("large/") == {"large/table/file": content}


def test_a_wrong_key_or_bucket_is_an_error(s3, monkeypatch):
    with pytest.raises(CommandError, match=r"(?i)bucket"):
        export(s3.url("x").replace("s3://zonewatch", "s3://missing"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(CommandError, match="ACCESS_DENIED"):
        export(s3.url("x"))
    assert not ExportTarget.objects.exists()


def test_the_content_store(s3, scanner, practice, settings, monkeypatch, tmp_path):
    monkeypatch.setenv("ZONEWATCH_CONTENT_STORE", s3.url("content"))
    settings.STORAGES = settings.STORAGES | {"default": environment.content_store(tmp_path)}
    practice.add(*(PracticeDomain(f"{name}.test", pages={"/": html(f"Title-{name}")}) for name in ("gone", "kept")))
    scanner.scan("gone.test", "kept.test")
    gone, kept = Domain.objects.order_by("name")
    assert b"Title-gone" in store.pages_of(gone)[0]

    assert erase(gone, "test").error == ""
    stored = b"".join(map(gzip.decompress, s3.objects("content/").values()))
    assert b"Title-gone" not in stored and b"Title-kept" in stored
    assert b"Title-kept" in store.pages_of(kept)[0]

    # The server refuses a signature of another day, so only zonewatch's clock moves.
    later = ago() + timedelta(days=30)
    monkeypatch.setattr("django.utils.timezone.now", lambda: later)
    assert purge("test").error == ""
    assert not s3.objects("content/")
