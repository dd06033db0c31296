import json
import sys
from datetime import timedelta

import time_machine
from django.utils import timezone

from classification.models import Profile
from demo.practice.domains import PracticeDomain, html, redirect
from retention.erasure import erase
from retention.purge import purge
from scans import observations, warc
from scans.models import Capture, Domain, Observation
from schedules.models import Job
from tests.retention.store import files_holding, pages_of

LATER = """
import datetime, time_machine, crawlerproject.cli
with time_machine.travel(datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=31)):
    crawlerproject.cli.main()
"""


def marked(name, marker):
    page = html(f"Title {marker}", f'<p>Text {marker}</p><img src="/photo.png">')
    return PracticeDomain(name, pages={"/": page, "/photo.png": f"photo {marker}"})


def test_a_marker_is_gone_from_the_disk_after_erasure_or_31_days(practising, practice):
    alias = PracticeDomain("alias.test", pages={"*": redirect("https://gone.test/")})
    practice.add(marked("kept.test", "zebra-77"), marked("gone.test", "walrus-88"), alias)
    home = practising.home
    before = [json.loads(line) for line in practising.run("scan", *practice.domains, "--json").stdout.splitlines()]
    titles = {each["domain"]: each["labels"]["web.title"] for each in before}
    assert titles == {"kept.test": "Title zebra-77", "gone.test": "Title walrus-88", "alias.test": "Title walrus-88"}
    assert files_holding("Text walrus-88", home)

    assert "Receipt 1: gone.test" in practising.run("erase", "gone.test").stdout
    assert files_holding("walrus-88", home) == []
    assert files_holding("Text zebra-77", home)

    practising.program = [sys.executable, "-c", LATER]
    assert "WARC files" in practising.run("purge").stdout
    assert files_holding("zebra-77", home) == []
    record = json.loads(practising.run("show", "kept.test", "--json").stdout)
    assert record["dns"] == next(each["dns"] for each in before if each["domain"] == "kept.test")
    assert record["labels"]["dns.status"] == "ok" and "web.title" not in record["labels"]


def test_a_scan_in_flight_does_not_write_the_data_back(scanner, practice, content_store, monkeypatch):
    practice.add(marked("kept.test", "zebra-77"), marked("gone.test", "walrus-88"))
    write_file, receipts = warc.write_file, []

    def erase_at_the_worst_moment(fetched, **options):
        if any(each.domain == "gone.test" for each in fetched):
            receipts.append(erase(Domain.objects.get(name="gone.test"), "test"))
        return write_file(fetched, **options)

    monkeypatch.setattr(warc, "write_file", erase_at_the_worst_moment)
    found = scanner.scan("kept.test", "gone.test")
    assert found["kept.test"]["labels"]["web.title"] == "Title zebra-77" and len(receipts) == 1
    for model in (Observation, Capture, Profile, Job):
        assert not model.objects.filter(domain__name="gone.test").exists(), model
    assert files_holding("walrus-88", content_store), "the task had the page in hand"
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        purge("test")
    assert files_holding("walrus-88", content_store) == []
    assert b"zebra-77" in pages_of(Domain.objects.get(name="kept.test"))[0]


def test_a_scan_that_was_paused_for_a_day_starts_afresh_and_finishes(scanner, practice, monkeypatch):
    practice.add(marked("kept.test", "zebra-77"))
    store_certificates, purges = observations.store_certificates, []

    def purge_in_the_web_stage(certificates):
        if certificates and not purges:
            Job.objects.update(started_at=timezone.now() - timedelta(days=1))
            purges.append(purge("test"))
        store_certificates(certificates)

    monkeypatch.setattr(observations, "store_certificates", purge_in_the_web_stage)
    record = scanner.scan("kept.test")["kept.test"]
    assert purges[0].removed["content"]["scans in progress"] == 1
    assert (record["labels"]["dns.status"], record["labels"]["web.title"]) == ("ok", "Title zebra-77")
