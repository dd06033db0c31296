"""Purge and erasure in a versioned bucket of a real S3 server."""

import gzip
import uuid

import pytest
from django.core.files.storage import default_storage

from core.journal import Journal
from crawlerproject import environment
from retention import proof
from retention.erasure import erase
from retention.models import Erasure
from retention.purge import purge
from scans import revisits
from scans.models import Capture
from tests.reports.export.exported import export, observe
from tests.retention import store
from tests.retention.store import ago, marker
from tests.support.s3 import SeaweedFs

pytestmark = [pytest.mark.full, pytest.mark.django_db]


@pytest.fixture(scope="module")
def s3():
    with SeaweedFs() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def client(s3, settings, monkeypatch, tmp_path):
    """Makes a new bucket with versioning, and puts the content store and the journal in it."""
    client = s3.client()
    s3.bucket = uuid.uuid4().hex
    client.create_bucket(Bucket=s3.bucket, ObjectLockEnabledForBucket=True)
    client.put_bucket_versioning(Bucket=s3.bucket, VersioningConfiguration={"Status": "Enabled"})
    monkeypatch.setenv("ZONEWATCH_CONTENT_STORE", s3.url("content"))
    settings.STORAGES = settings.STORAGES | {"default": environment.content_store(tmp_path)}
    monkeypatch.setattr("django.conf.settings.ZONEWATCH_JOURNAL", environment.journal(tmp_path))
    return client


def versions(s3, prefix):
    listed = s3.client().list_object_versions(Bucket=s3.bucket, Prefix=prefix).get("Versions", [])
    return [{"Bucket": s3.bucket, "Key": each["Key"], "VersionId": each["VersionId"]} for each in listed]


def pages_in_any_version(s3):
    bodies = (s3.client().get_object(**each)["Body"].read() for each in versions(s3, "content/warc/"))
    return b"".join(map(gzip.decompress, bodies)).decode()


def test_no_version_of_a_page_is_left_and_others_keys_keep_theirs(s3, client):
    old, gone, kept = (store.domain(f"{name}.test") for name in ("old", "gone", "kept"))
    store.scan([old], ago(days=31))
    store.scan([gone, kept], ago(days=1))
    for body in (b"first", b"second"):
        client.put_object(Bucket=s3.bucket, Key="content/theirs", Body=body)
    assert purge("test").error == "" and marker(old) not in pages_in_any_version(s3)
    assert erase(gone, "test").finished_at and marker(gone) not in pages_in_any_version(s3)
    assert marker(kept).encode() in store.pages_of(kept)[0] and len(versions(s3, "content/theirs")) == 2
    assert purge("test").error == "" and len(Journal("decisions").names()) == 1


def test_an_export_keeps_no_old_version(s3, client):
    for name in ("gone.test", "kept.test"):
        observe(name, ago(hours=3), ["content"])
    export(s3.url("export"))
    before = [each for each in versions(s3, "export/assets/") if each["Key"].endswith(".parquet")]
    assert erase(store.domain("gone.test"), "test").finished_at
    after = versions(s3, "export/")
    assert before and not [each for each in before if each in after]
    assert not [each for each in after if each["Key"].endswith(".draft")]


def test_a_version_under_a_lock_leaves_the_erasure_unfinished(s3, client):
    store.scan([gone := store.domain("gone.test")], ago(days=1))
    (locked,) = versions(s3, "content/warc/")
    client.put_object_legal_hold(**locked, LegalHold={"Status": "ON"})
    receipt = erase(gone, "test")
    assert not receipt.finished_at and "keeps old versions" in receipt.error
    assert purge("test").error and not proof.proof().ok
    client.put_object_legal_hold(**locked, LegalHold={"Status": "OFF"})
    assert purge("test").error == "" and Erasure.objects.get().finished_at and pages_in_any_version(s3) == ""


def test_a_lost_file_is_not_revisited_though_others_of_its_day_are_there(s3, client):
    kept, lost = (store.domain(f"{name}.test") for name in ("kept", "lost"))
    at = ago(days=2)
    for owner in (kept, lost):
        revisits.index(revisits.write([store.page(owner, at)]), [])
    default_storage.delete(Capture.objects.get(domain=lost).file)
    entries = revisits.write([store.page(owner, ago(days=1)) for owner in (kept, lost)])
    assert [bool(entry.revisits) for entry in entries] == [True, False]
