"""A body that several scans find unchanged is stored once, and each scan keeps its own reply for its own time."""

import io
import json
import random
import shutil
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from warcio.archiveiterator import ArchiveIterator

from retention.download import write_download
from retention.erasure import erase
from retention.holdings.pages import WarcFiles
from retention.policies import set_limit
from retention.purge import purge
from scans import revisits, warc
from scans.limits import cutoffs
from scans.models import Capture, RevisitList, UnindexedFile
from scans.probes.connector import Outage
from scans.probes.contract import Document
from scans.renderings import StoredContent
from tests.retention import store
from tests.retention.store import START, ago, files_holding

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
IMAGE = random.Random(1).randbytes(10_000)


def reply(owner, at, url=None, body=None):
    headers = (
        ("Content-Type", "image/png" if body is IMAGE else "text/html"),
        ("Date", f"{at:%c}"),
        ("Set-Cookie", cookie(owner, at)),
        ("Content-Length", "7"),
    )
    url, body = url or f"https://{owner.name}/", body or store.marker(owner).encode()
    document = Document(url, 200, headers, body, f"192.0.2.{at.day}", at.timestamp())
    return warc.DomainDocument(owner.pk, owner.name, document)


def cookie(owner, at):
    return f"session-{owner.pk}={at:%j-%H%M%S}"


def keep(*fetched):
    with transaction.atomic():
        revisits.index(revisits.write(fetched), fetched)
    return [each.document for each in fetched]


def scan(owner, at):
    """The page and its image come in rounds of their own."""
    image = reply(owner, at + timedelta(seconds=20.000001), f"https://{owner.name}/a.png", IMAGE)
    return keep(reply(owner, at)) + keep(image)


def stored(owner):
    return [each.read() for each in revisits.fetches(owner.pk, cutoffs()["content"])]


def valid_records(folder):
    """Lists the kinds of record, and checks that each revisit's body is somewhere in the files."""
    found = []
    for path in folder.rglob("*.warc.gz"):
        for record in ArchiveIterator(io.BytesIO(path.read_bytes()), check_digests="raise"):
            record.content_stream().read()
            found.append((record.rec_type, record.rec_headers.get_header("WARC-Payload-Digest")))
    assert all(("response", digest) in found for kind, digest in found if kind == "revisit")
    return sorted(kind for kind, _ in found)


def test_each_scan_keeps_its_own_reply_and_the_body_is_stored_once(content_store):
    shop = store.domain("shop.test")
    scans = [scan(shop, ago(days=days)) for days in (3, 2, 1)]
    assert stored(shop) == [document for each in scans for document in each]
    assert valid_records(content_store) == ["response"] * 2 + ["revisit"] * 4
    assert (Capture.objects.count(), RevisitList.objects.count(), UnindexedFile.objects.count()) == (2, 2, 0)
    assert list(StoredContent(shop.pk, ago(days=1)).values()) == scans[-1]
    assert [each.read() for each in revisits.fetches(shop.pk, ago(days=2), ago(days=1.5))] == scans[1]


def test_a_reply_with_another_body_status_or_charset_is_stored_whole(content_store):
    shop = store.domain("shop.test")
    sent = []
    for day, change in enumerate(
        [{}, {"body": b"new"}, {}, {"status": 404}, {}, {"headers": (("Content-Type", "text/html; charset=koi8-r"),)}]
    ):
        usual = reply(shop, ago(days=9 - day))
        sent += keep(usual._replace(document=replace(usual.document, **change)))
    assert stored(shop) == sent and valid_records(content_store) == ["response"] * 6


def test_daily_scans_outlive_the_first_and_nothing_outlives_its_limit(content_store, clock):
    shop, sent = store.domain("shop.test"), []
    for day in (0, 1, 15, 28, 31, 45, 59):
        clock.move_to(START + timedelta(days=day, minutes=-5))
        assert not purge("test").error
        sent += scan(shop, timezone.now())
        live = [each for each in sent if each.fetched_at > ago(days=29).timestamp()]
        assert stored(shop) == live
        assert valid_records(content_store).count("response") == 2
    for day in (0, 1, 15, 28):
        assert files_holding(cookie(shop, START + timedelta(days=day, minutes=-5)), content_store) == []
    clock.shift(timedelta(days=31))
    purge("test")
    assert list((content_store / "warc").iterdir()) == []
    assert not any(model.objects.exists() for model in (Capture, RevisitList, UnindexedFile))


def test_a_shorter_limit_takes_the_old_scans_and_leaves_the_recent_ones_whole(content_store, admin_client):
    shop, old = store.domain("shop.test"), ago(days=20)
    scan(shop, old)
    recent = scan(shop, ago(days=3)) + scan(shop, ago(days=2))
    set_limit("content", 7, "test")
    link = f"/admin/scans/domain/{shop.pk}/content/{Capture.objects.get(url='https://shop.test/').pk}/"
    assert stored(shop) == recent
    assert admin_client.get(f"/admin/scans/domain/{shop.pk}/change/").text.count(link) == 2
    assert admin_client.get(link).content == recent[0].body
    purge("test")
    assert stored(shop) == recent and files_holding(cookie(shop, old), content_store) == []
    assert WarcFiles().oldest() > ago(days=4)


def test_an_original_that_is_purged_while_a_scan_revisits_it_is_written_again(content_store):
    shop = store.domain("shop.test")
    keep(reply(shop, ago(days=29, hours=12)))
    fetched = [reply(shop, ago())]
    entries = revisits.write(fetched)
    purge("test")
    revisits.index(entries, fetched)
    assert entries[0].revisits and stored(shop) == [fetched[0].document]


def test_a_lost_file_is_not_revisited_and_does_not_stop_the_purge(content_store):
    shop, first = store.domain("shop.test"), ago(days=29, hours=12)
    scan(shop, first)
    scan(shop, ago(days=2))
    shutil.rmtree(content_store / "warc" / f"{first:%Y-%m-%d}")
    latest = scan(shop, ago(days=1))
    assert not purge("test").error
    assert stored(shop) == latest and valid_records(content_store) == ["response"] * 2


def test_erasure_takes_every_revisit_and_harms_no_other_domain(content_store):
    gone, alias, other = map(store.domain, ("gone.test", "alias.test", "other.test"))
    kept = {alias: [], other: []}
    for at in (ago(days=29, hours=12), ago(days=2), ago(days=1)):
        copy = reply(alias, at, "https://www.gone.test/", store.marker(gone).encode())
        _, _, own, others = keep(reply(gone, at), copy, reply(alias, at), reply(other, at))
        kept[alias].append(own)
        kept[other].append(others)
    purge("test")
    assert erase(gone, "test").finished_at
    for trace in (store.marker(gone), "gone.test", f"session-{gone.pk}="):
        assert files_holding(trace, content_store) == []
    assert all(stored(owner) == documents[1:] for owner, documents in kept.items())
    assert not RevisitList.objects.filter(domain=gone).exists() and "metadata" in valid_records(content_store)


def test_erasure_finds_the_files_that_a_failed_purge_or_task_has_left(content_store, monkeypatch):
    gone = store.domain("gone.test")
    for days in (32, 31, 1):
        scan(gone, ago(days=days))
    with monkeypatch.context() as patch:
        patch.setattr(WarcFiles, "purge", lambda *_: 1 / 0)
        assert purge("test").error
    revisits.write([reply(gone, ago(days=5)), reply(gone, ago(days=5), "https://gone.test/new")])
    erase(gone, "test")
    assert files_holding("gone.test", content_store / "warc") == []


def test_the_download_has_each_scans_headers_and_each_body_once():
    shop, times = store.domain("shop.test"), [ago(days=days) for days in (31, 2, 1)]
    for at in times:
        keep(reply(shop, at))
    write_download(shop, "test", target := io.BytesIO())
    with zipfile.ZipFile(target) as archive:
        lines = [json.loads(line) for line in archive.read("content/stored-pages-and-assets.jsonl").splitlines()]
        assert [dict(line["headers"])["Set-Cookie"] for line in lines] == [cookie(shop, at) for at in times[1:]]
        assert {archive.read(line["file"]).decode() for line in lines} == {store.marker(shop)}
        assert sum(name.startswith("pages/") for name in archive.namelist()) == 1


def break_carrying(patch):
    def refuse(*_):
        raise Outage("the content store cannot be written")

    patch.setattr(warc, "write_file", refuse)


def test_a_body_that_could_not_be_carried_forward_waits_for_the_next_purge(monkeypatch):
    shop = store.domain("shop.test")
    scan(shop, ago(days=29, hours=12))
    recent = scan(shop, ago(days=1))
    with monkeypatch.context() as patch:
        break_carrying(patch)
        assert purge("test").error
    assert not purge("test").error
    assert stored(shop) == recent


def test_a_body_that_cannot_be_carried_forward_still_goes_by_its_limit(content_store, monkeypatch):
    shop, first = store.domain("shop.test"), ago(days=29, hours=23)
    scan(shop, first)
    scan(shop, ago(days=1))
    break_carrying(monkeypatch)
    assert purge("test").error
    assert files_holding(cookie(shop, first), content_store) == []


@pytest.mark.parametrize("purge_first", [False, True])
def test_erasure_finds_a_body_that_was_carried_forward_after_a_recent_backup(content_store, clock, purge_first):
    gone = store.domain("gone.test")
    scan(gone, ago(days=29, hours=11))
    scan(gone, ago(days=3))
    purge("test")
    clock.shift(timedelta(hours=1))
    with transaction.atomic():
        purge("test")
        assert Capture.objects.earliest("collected_at").collected_at > ago(days=4)
        transaction.set_rollback(True)  # as a restore does
    if purge_first:
        purge("test")
    erase(gone, "test")
    assert files_holding(store.marker(gone), content_store) == []
