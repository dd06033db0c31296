"""A waiting scan writes what it has fetched once, and reads it back only when it needs it."""

from collections import Counter

import pytest

from demo.practice import PracticeDomain, html, redirect
from pipeline import dispatch, job_parts, stages
from retention.erasure import erase
from scans.models import Capture, Domain
from scans.probes.parts import Parts
from scans.probes.web import journal
from scans.probes.web.facts import Exchange
from schedules import runs
from schedules.models import Job, JobPart
from schedules.operations import hosts
from tests.fixtures.scanning import work_through

TYPES = ["web", "content"]
IMAGES = {f"/{number}.png": b"image %d" % number for number in range(6)}
PAGES = {"/": html("Gallery", "".join(f'<img src="{path}">' for path in IMAGES)), **IMAGES}


def test_rounds_write_each_piece_once_and_assets_need_no_earlier_one(scanner, practice, monkeypatch):
    practice.add(PracticeDomain("shop.test", pages=PAGES))
    written, state_sizes, log_reads = Counter(), [], []
    read_pieces = job_parts._read_pieces

    def save_parts(by_job):
        for parts in by_job.values():
            written.update((key, number) for key, pieces in parts.unsaved.items() for number in pieces)
        state_sizes.append(len(Job.objects.get().state or b""))
        job_parts.save_parts(by_job)

    def note_read(job_id, key):
        if key == "web log":
            log_reads.append(sum(request.path.endswith(".png") for request in practice.requests))
        return read_pieces(job_id, key)

    monkeypatch.setattr(stages, "save_parts", save_parts)
    monkeypatch.setattr(job_parts, "_read_pieces", note_read)
    record = scanner.scan("shop.test", types=TYPES, delay=0.1)["shop.test"]

    assert record["labels"]["web.title"] == "Gallery"
    assert Capture.objects.filter(url__endswith=".png").count() == len(IMAGES)
    assert {key for (key, _), times in written.items() if times > 1} <= {"web notes"}
    assert sum(len(key) == 64 for key, _ in written) == 1  # one body, for four URLs and two verdicts
    assert max(state_sizes) < 600
    assert set(log_reads) <= {0, len(IMAGES)}
    assert not JobPart.objects.exists()


@pytest.mark.parametrize("erased, left", [("alias.test", []), ("shop.test", [("alias.test", None)])])
def test_erasure_takes_the_parts_of_its_own_scan_and_of_one_that_led_there(scanner, practice, ours, erased, left):
    practice.add(PracticeDomain("shop.test", pages=PAGES))
    practice.add(PracticeDomain("alias.test", pages=PAGES | {"/robots.txt": redirect("http://shop.test/")}))
    ours("shop.test")
    hosts.heartbeat("", 1)
    work_through(dispatch.feed(runs.start_by_hand(["alias.test"], TYPES, "test")))
    assert JobPart.objects.exists()
    JobPart.objects.create(job_id=0, key="web log", number=0, data=b"stored as its job was deleted")

    erase(Domain.objects.get(name=erased), "test")

    assert not JobPart.objects.exists()
    assert list(Job.objects.values_list("domain__name", "state")) == left


def _visit(saved, url):
    saved.record(journal.Attempt(Exchange(url, "192.0.2.1", 0, 200), digest=url), url.encode())


def test_a_journal_that_was_saved_whole_goes_on_in_parts():
    whole, parts = journal.load(None), Parts()
    _visit(whole, "http://a.test/1")
    resumed = journal.load(whole.save(), parts)
    _visit(resumed, "http://a.test/2")
    again = journal.load(resumed.save(), parts)
    bodies = [again.document(attempt.exchange.url).body for attempt in again.attempts]
    assert bodies == [b"http://a.test/1", b"http://a.test/2"]


def test_a_scan_that_starts_afresh_ignores_the_parts_of_its_first_try():
    parts, state = Parts(), None
    for url in ("http://a.test/1", "http://a.test/2"):
        first = journal.load(state, parts)
        _visit(first, url)
        state = first.save()
    second = journal.load(None, parts)
    _visit(second, "http://a.test/3")
    resumed = journal.load(second.save(), parts)
    assert [attempt.exchange.url for attempt in resumed.attempts] == ["http://a.test/3"]
    assert journal.load(state, Parts()).attempt_count == 0  # its parts are gone
