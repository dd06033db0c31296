import io
import json
import os
import random
import subprocess
import sys
import zipfile
from datetime import timedelta

import pytest
from django.contrib.admin.models import ADDITION, LogEntry
from django.core.management import CommandError, call_command
from django.forms.models import model_to_dict
from warcio.archiveiterator import ArchiveIterator

from abuse.models import Report
from classification import profiles
from classification.models import Profile
from core.models import Alarm, AuditEntry
from frontier.models import OptOut
from retention import erasure
from retention.erasure import erase
from retention.models import Erasure
from retention.purge import purge
from retention.warc_editing import records, without
from scans import observations, warc
from scans.models import Capture, Certificate, Domain, Observation, SharedMeasurement
from schedules.models import GroupResult, Job, Run
from tests.retention import store
from tests.retention.store import ago, files_holding, marker

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr("retention.holdings.pages._WRITER_PAUSE", 0)


@pytest.fixture
def owners(clock):
    found = [store.domain(name) for name in ("first.test", "gone.test", "notgone.test")]
    store.scan(found, ago(days=2))
    return found


def run(*arguments):
    call_command("erase", *arguments, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def test_one_domain_goes_and_the_others_lose_nothing(owners, content_store, admin_user):
    first, gone, other = owners
    store.scan([gone], ago(days=1))
    kept = store.certificate("notgone.test", "gone.test.example")
    store.certificate("*.gone.test")
    hosts = ["gone.test", "0123.www.gone.test", "notgone.test"]
    observations.SharedStore("web", ago()).remember([(host, f"reply {host}", b"page") for host in hosts])
    for owner in owners:
        Report.objects.create(domain=owner, url=f"http://{owner}/login")
        LogEntry.objects.create(user=admin_user, action_flag=ADDITION, object_repr=f"http://www.{owner}/login")
    job = Job.objects.create(run=Run.objects.create(kind="hand"), domain=gone, wake_at=ago())
    GroupResult.objects.create(job=job, group="pages", results="a quote")
    others = profiles.load([first.pk, other.pk])

    assert "Receipt" in run("GONE.test.", "--reason", "ticket 12")

    for model in (Observation, Capture, Profile, Report, Job):
        assert not model.objects.filter(domain=gone).exists(), model
    assert not GroupResult.objects.exists() and not OptOut.objects.exists()
    assert files_holding(marker(gone), content_store) == files_holding("//gone.test", content_store) == []
    assert Domain.objects.values_list("contact", "active", "zone").get(pk=gone.pk) == ("", True, gone.zone_id)
    assert (Observation.objects.count(), Report.objects.count()) == (10, 2)
    assert profiles.load([first.pk, other.pk]) == others
    assert [marker(each).encode() in store.pages_of(each)[0] for each in (first, other)] == [True, True]
    assert (Certificate.objects.get().pk, SharedMeasurement.objects.get().host) == (kept, "notgone.test")
    assert [each.object_repr == "(removed)" for each in LogEntry.objects.order_by("pk")] == [False, True, False]
    (shared,) = content_store.rglob("*.gz")  # the file that was its own is gone
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", shared], check=True)
    receipt = Erasure.objects.get()
    assert receipt.finished_at and receipt.removed["content"]["stored pages and assets"] == 2
    assert "secret" not in str(model_to_dict(receipt)) and receipt.reason == "ticket 12"
    assert str(Erasure.objects.get()) in AuditEntry.objects.get(action="erasure").detail


@pytest.mark.parametrize("size", [1, 16_000, 300_000])
def test_a_record_of_any_size_leaves_a_valid_file_with_the_others_in_place(owners, content_store, size):
    pages = [store.page(owner, ago(), body=random.Random(owner.pk).randbytes(size)) for owner in owners]
    content = (content_store / warc.write_file(pages)[0].file).read_bytes()
    before = list(records(content))
    for going in before:
        edited = without(content, [going], "2030-01-07T09:30:00Z")
        reader = ArchiveIterator(io.BytesIO(edited), check_digests="raise")
        found = [(each.rec_type, each.content_stream().read(), reader.get_record_offset()) for each in reader]
        assert found == [
            ("metadata", b"", each.offset) if each is going else ("response", page.document.body, each.offset)
            for each, page in zip(before, pages, strict=True)
        ]


def test_a_copy_of_its_page_goes_but_the_domain_that_redirects_keeps_its_own_results(owners, content_store):
    gone, alias, shop = owners[1], store.domain("alias.test"), store.domain("shop.gone.test")
    store.scan([shop], ago())
    store.observe([alias], ago())
    store.label(alias, ago(), marker(gone), final_url="https://www.gone.test/")
    copy = store.page(alias, ago(), "https://www.gone.test/", marker(gone).encode())
    warc.index(warc.write_file([copy, store.page(alias, ago(), "https://alias.test/?to=//gone.test/", b"its own")]))
    held = {"todo": "", "done": "web", "pages": b"https://www.gone.test/ page", "wake_at": ago(), "started_at": ago()}
    Job.objects.create(run=Run.objects.create(kind="requested"), domain=alias, **held)
    erase(gone, "test")
    assert files_holding(marker(gone), content_store) == []
    assert store.pages_of(alias) == [b"its own"]
    assert profiles.load([alias.pk])[alias.pk].labels == {"web.status": "ok", "web.final_url": "https://www.gone.test/"}
    assert Observation.objects.filter(domain=alias).count() == 4
    assert Job.objects.values_list("todo", "pages").get() == ("web", None)
    assert len(store.pages_of(shop)) == 1 and "web.title" in profiles.load([shop.pk])[shop.pk].labels


def test_orphans_half_written_and_damaged_files_are_cleaned_too(owners, content_store):
    first, gone, other = owners
    orphan = content_store / warc.write_file([store.page(each, ago(days=3)) for each in (first, gone)])[0].file
    orphan.with_name("cut.warc.gz").write_bytes(orphan.read_bytes()[:-9])
    with (content_store / Capture.objects.get(domain=first).file).open("r+b") as damaged:
        damaged.write(b"rot")
    assert len(files_holding(marker(gone), content_store)) == 3
    erase(gone, "test")
    assert files_holding(marker(gone), content_store) == []
    assert len(files_holding(marker(first), content_store)) == 2 and store.pages_of(other)


def test_what_a_running_task_left_behind_is_swept_but_a_later_scan_stays(owners, content_store, clock):
    first, gone, _ = owners
    alias, fetched_at = store.domain("alias.test"), ago(seconds=5)
    erase(gone, "test")
    clock.shift(5)
    late = [store.page(each, fetched_at) for each in (gone, first)]
    warc.index(warc.write_file([*late, store.page(alias, fetched_at, "https://gone.test/", marker(gone).encode())])[1:])
    store.label(alias, fetched_at, marker(gone), final_url="https://gone.test/")
    store.certificate("gone.test")
    warc.index(warc.write_file([store.page(gone, ago(), body=b"scanned again")]))
    clock.shift(timedelta(hours=1))
    purge("test")
    assert files_holding(marker(gone), content_store) == [] and not Certificate.objects.exists()
    assert Profile.objects.get(pk=alias.pk).quotes == {}
    assert store.pages_of(gone) == [b"scanned again"] and len(store.pages_of(first)) == 2
    assert Erasure.objects.get().swept


def test_a_failed_erasure_says_so_and_the_next_purge_finishes_it(owners, content_store, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(CommandError, match=r"not complete.*No space left"):
        patch.setattr(os, "fsync", full_disk)
        run("gone.test", "--opt-out")
    assert Erasure.objects.get().finished_at is None and Alarm.objects.get(cleared_at=None).key == erasure.ALARM
    store.assert_index_is_sound()
    purge("test")
    assert Erasure.objects.get().finished_at and not Alarm.objects.filter(cleared_at=None).exists()
    assert files_holding(marker(owners[1]), content_store) == []
    run("gone.test", "--opt-out")
    assert OptOut.objects.values_list("domain", "protocol").get() == ("gone.test", "")


def test_the_download_holds_its_data_but_nothing_expired_and_nobody_elses(owners, tmp_path):
    gone = owners[1]
    warc.index(warc.write_file([store.page(gone, ago(days=31), body=b"expired")]))
    store.observe([gone], ago(days=366), ["dns"])
    sha256 = store.certificate("gone.test")
    Report.objects.create(domain=gone, note="a complaint")
    run("gone.test", "--download", tmp_path / "data.zip")
    with zipfile.ZipFile(tmp_path / "data.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert json.loads(files["domain.json"])["contact"] == "holder@gone.test"
    assert json.loads(files["dns/observations.jsonl"])["data"] == {"of": "facts-gone.test"}
    assert marker(gone) in files[json.loads(files["content/stored-pages-and-assets.jsonl"])["file"]]
    assert json.loads(files["web/current-labels-and-findings.jsonl"])["labels"]["web.title"] == marker(gone)
    assert "a complaint" in files["web/abuse-reports.jsonl"] and f"certificates/{sha256}.pem" in files
    assert not [text for text in files.values() if "expired" in text or "first" in text]
    assert AuditEntry.objects.filter(action="data downloaded").exists()


def test_nothing_is_erased_after_bad_input(owners, tmp_path, monkeypatch):
    (tmp_path / "taken.zip").write_text("precious")
    for arguments, code, message in [
        (["http://gone.test/"], 2, "it is a URL"),
        (["gone.test", "--reason", "x" * 201], 2, "at most 200"),
        (["unknown.test"], 1, "never been imported or scanned"),
        (["gone.test", "--download", tmp_path / "taken.zip"], 1, "File exists"),
    ]:
        with pytest.raises(CommandError, match=message) as refusal:
            run(*arguments)
        assert refusal.value.returncode == code
    terminal = io.StringIO("n\ny\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    with pytest.raises(CommandError, match="nothing was erased"):
        run("gone.test")
    assert Observation.objects.count() == 15 and (tmp_path / "taken.zip").read_text() == "precious"
    run("gone.test")
    assert Observation.objects.count() == 10


def test_only_the_store_that_failed_is_tried_again(owners, content_store, clock, monkeypatch):
    def unreachable(*arguments):
        raise OSError(5, "Input/output error")

    gone = owners[1]
    with monkeypatch.context() as patch:
        patch.setattr("retention.holdings.url_queues.erase_site", unreachable)
        pending = erase(gone, "test").pending
        assert [step for step in pending if not step.startswith(("exported", "old versions"))] == [
            "URLs of our own crawls (content)"
        ]
        clock.shift(timedelta(hours=1))
        store.scan([gone], ago())
        Report.objects.create(domain=gone)
        Domain.objects.filter(pk=gone.pk).update(contact="new@holder.test")
        purge("test")
        assert Erasure.objects.get().pending == pending
    purge("test")
    assert Erasure.objects.filter(finished_at__isnull=False, swept=True).get().pending == []
    assert [model.objects.filter(domain=gone).count() for model in (Observation, Capture, Profile, Report)] == [
        5,
        1,
        1,
        1,
    ]
    assert Domain.objects.get(pk=gone.pk).contact == "new@holder.test"


def test_names_under_it_that_were_scanned_by_hand_go_too(owners, content_store):
    store.domain("shop.gone.test")
    www, *kept = (Domain.objects.create(name=f"www.{name}.test") for name in ("gone", "shop.gone", "notgone"))
    store.scan([www, *kept], ago())
    run("gone.test")
    for model in (Observation, Capture, Profile):
        assert set(model.objects.filter(domain__zone=None).values_list("domain", flat=True)) == {e.pk for e in kept}
    assert files_holding(marker(www), content_store) == []


def test_a_name_that_is_only_a_redirect_target_can_be_erased(owners, content_store):
    warc.index(warc.write_file([store.page(owners[0], ago(), "https://www.target.test/", b"the target's page")]))
    for name in ("arget.test", "test"):
        with pytest.raises(CommandError, match="nothing was erased"):
            run(name)
    assert "stored pages" in run("target.test")
    assert files_holding("the target's page", content_store) == [] and len(store.pages_of(owners[0])) == 1
    assert Domain.objects.values_list("zone", "due_at").get(name="target.test") == (None, None)


def test_a_public_suffix_is_nobodys_domain(db):
    store.domain("a.co.uk")
    assert erasure.find_domain("co.uk") is None
