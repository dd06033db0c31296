"""Pages are judged before their assets are fetched, and a report's evidence before the rest of its scan."""

import json
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from abuse import case_details, verdicts
from abuse.models import Case
from abuse.suspicious.reporting import report_text
from classification.inputs import Previous, Standing
from classification.models import Profile
from classification.runner import Runner
from classification.signals import DEFAULT_POLICY
from demo.practice import PracticeDomain, PracticeMail, html, redirect, showcase_pages
from pipeline import dispatch, early_verdicts
from pipeline.cancelling import wind_up
from scans.models import Capture, Observation
from scans.probes.web import markup
from schedules import runs
from schedules.models import Job, Run
from schedules.operations import hosts
from tests.fixtures.scanning import work_through
from tests.support.servers import wait_until

URL = "https://shop.test/login"
GALLERY = html("Gallery", '<link rel="icon" href="/icon.png"><p>Our flowers</p><img src="/a.png">')
PAGES = {"/": GALLERY, "/icon.png": b"icon", "/a.png": b"image", "/login": showcase_pages.phishing("PayPal")}


@pytest.fixture
def shop(scanner, practice, ours):
    practice.add(PracticeDomain("shop.test", pages=PAGES, mail=[PracticeMail()]))
    scanner.approve()
    hosts.heartbeat("", 1)
    return ours("shop.test")


def to_next_verdict():
    work_through(dispatch.dispatch())


def paths(practice):
    return [request.path for request in practice.requests]


def test_labels_come_before_assets_and_the_scan_counts_once(scanner, practice, shop):
    to_next_verdict()
    early = scanner.record("shop.test")
    assert (early["labels"]["web.title"], early["labels"]["mail.status"]) == ("Gallery", "ok")
    assert set(paths(practice)) == {"/robots.txt", "/"}
    assert (Capture.objects.count(), Run.objects.get().finished) == (4, 0)

    scanner.tick()
    record = scanner.record("shop.test")
    settled = {name: value for name, value in early["labels"].items() if not name.startswith("standards.")}
    assert record["labels"].items() > settled.items()  # the score waits for the last scan type
    assert (record["scans"]["content"]["status"], len(record["labels"]["content.favicon"])) == ("done", 64)
    assert (Capture.objects.count(), Run.objects.get().finished, Observation.objects.count()) == (6, 1, 6)


def test_both_verdicts_compare_with_the_scan_before(scanner, practice, shop, monkeypatch):
    scanner.scan("shop.test")
    practice.add(PracticeDomain("shop.test", pages=PAGES | {"/": GALLERY.replace("Gallery", "Roses")}))
    seen = []
    run = Runner.run

    def watch(runner, inputs, wanted):
        if Standing not in inputs:
            seen.append(inputs[Previous].labels["web.title"])
        return run(runner, inputs, wanted)

    monkeypatch.setattr(Runner, "run", watch)
    assert scanner.scan("shop.test")["shop.test"]["labels"]["web.title"] == "Roses"
    assert seen == ["Gallery"] * 4


@pytest.fixture
def parsed(monkeypatch):
    """The sources that the classifiers have had parsed."""
    sources = []

    def parse(source, content_type):
        sources.append(source)
        return markup.parse(source, content_type)

    monkeypatch.setattr("classification.inputs.markup", SimpleNamespace(**vars(markup) | {"parse": parse}))
    return sources


def test_the_page_is_judged_once_with_the_same_result(scanner, practice, shop, parsed, monkeypatch):
    once = scanner.scan("shop.test")["shop.test"]
    ((history,),) = Observation.objects.filter(kind="labels").with_json()
    assert parsed == [GALLERY]
    assert {"web.status", "content.type", "content.favicon"} <= json.loads(history)["labels"].keys()

    monkeypatch.setattr(early_verdicts, "load", lambda job_ids: {})
    Profile.objects.all().delete()
    twice = scanner.scan("shop.test")["shop.test"]
    assert parsed == [GALLERY] * 3
    assert (once["labels"], once["findings"]) == (twice["labels"], twice["findings"])


def test_a_threshold_that_changes_during_the_assets_counts(scanner, practice, shop, monkeypatch):
    practice.add(PracticeDomain("shop.test", pages=PAGES | {"/": PAGES["/login"] + '<img src="/a.png">'}))
    monkeypatch.setattr("pipeline.classify.current_policy", lambda: replace(DEFAULT_POLICY, thresholds={"phishing": 2}))
    to_next_verdict()
    assert scanner.record("shop.test")["labels"]["abuse.phishing"] is False
    monkeypatch.setattr("pipeline.classify.current_policy", lambda: DEFAULT_POLICY)
    scanner.tick()
    assert scanner.record("shop.test")["labels"]["abuse.phishing"] is True


def test_any_facts_that_can_be_stored_can_be_compared():
    first, second = ({dict: {25: number, 587: {None, "a"}}} for number in (10**30, 10**30 + 1))
    assert early_verdicts.basis_of(first, ()) != early_verdicts.basis_of(second, ())


def test_the_icon_of_a_bot_wall_is_not_the_sites(scanner, practice, shop):
    wall = html("Just a moment...", '<link rel="icon" href="/icon.png"><p>Checking your browser before accessing.</p>')
    practice.add(PracticeDomain("shop.test", pages=PAGES | {"/": wall}))
    labels = scanner.scan("shop.test")["shop.test"]["labels"]
    assert "/icon.png" in paths(practice)
    assert (labels["content.type"], labels.get("content.favicon")) == ("challenge", None)


def test_a_cancel_during_the_assets_keeps_the_labels(scanner, shop):
    to_next_verdict()
    early = scanner.record("shop.test")["labels"]
    runs.cancel_run(run := Run.objects.get(), "test")
    assert wind_up(run)
    assert scanner.record("shop.test")["labels"] == early
    ((entry,),) = Observation.objects.filter(kind="labels").with_json()
    assert json.loads(entry)["labels"]["web.status"] == "ok"


def test_a_reports_evidence_comes_first_and_is_completed_later(scanner, practice, shop):
    report_text(URL, "feed")
    to_next_verdict()
    assert (paths(practice), practice.mail_commands) == (["/robots.txt", "/login"], [])
    assert "web.status" not in scanner.record("shop.test")["labels"]
    for case in Case.objects.all():
        assert [page.url for page in case_details.load(case).pages] == [URL]
    verdicts.decide_domains(["shop.test"], "dismissed", "analyst")

    scanner.tick()
    labels = scanner.record("shop.test")["labels"]
    assert (labels["web.status"], labels["mail.status"], paths(practice).count("/login")) == ("ok", "ok", 1)
    assert list(Case.objects.values_list("problem", "state")) == [("phishing", "dismissed")]
    for case in Case.objects.all():
        assert [page.url for page in case_details.load(case).pages] == [URL, "http://shop.test/"]


def test_a_report_does_not_wait_for_the_assets_of_an_earlier_scan(scanner, practice, shop):
    to_next_verdict()
    for url in ("https://shop.test/gone", URL):
        report_text(url, "feed")
        to_next_verdict()
        assert Case.objects.get().pages.filter(url=url).exists()
    assert (Job.objects.count(), paths(practice).count("/a.png")) == (1, 0)
    scanner.tick()
    assert all(run.finished == run.total for run in Run.objects.all())


def test_a_content_scan_that_stored_nothing_says_so(scanner, practice):
    barred = PracticeDomain("barred.test", pages={"/robots.txt": "User-agent: *\nDisallow: /"})
    practice.add(barred, PracticeDomain("none.test", addresses=[]))
    found = scanner.scan("barred.test", "none.test")
    assert [record["scans"]["content"]["status"] for record in found.values()] == ["skipped", "absent"]


def test_a_sample_gives_the_page_type_and_nothing_of_another_domains_page(scanner, practice):
    def for_sale(request):
        name = request.path.partition("=")[2]
        return html(f"{name} is for sale", "<p>This domain is for sale. Buy this domain today.</p>")

    names = [f"name{letter}.test" for letter in "abcdefghijkl"]
    practice.add(*(PracticeDomain(name, pages={"*": redirect(f"https://seller.test/?d={name}")}) for name in names))
    practice.add(PracticeDomain("seller.test", pages={"/": for_sale}))
    found = scanner.scan(*names)
    assert {(each["labels"]["content.type"], each["labels"]["web.status"]) for each in found.values()} == {
        ("parked", "ok")
    }
    sampled = {name: record for name, record in found.items() if record["labels"]["web.sampled"]}
    assert sampled
    for name, record in sampled.items():
        assert record["labels"]["web.final_url"] == f"https://seller.test/?d={name}"
        assert not {"web.title", "abuse.phishing", "abuse.flagged"} & record["labels"].keys()
        assert not any(other in json.dumps(record) for other in names if other != name)
    call_command("reclassify")
    assert {scanner.record(name)["labels"]["content.type"] for name in names} == {"parked"}


@pytest.mark.parametrize("where", ["embedded", pytest.param("cluster", marks=pytest.mark.full)])
def test_a_report_is_scanned_while_a_backlog_holds_every_slot(request, practising, practice, where):
    released = threading.Event()

    def stall(_):
        released.wait(120)
        return html("Late")

    if where == "cluster":
        request.getfixturevalue("cluster")
    backlog = [f"slow{n}.test" for n in range(12)]
    practice.add(*(PracticeDomain(name, pages={"/": stall}) for name in backlog))
    practice.add(PracticeDomain("shop.test", pages=PAGES))
    practising.env |= {"ZONEWATCH_BATCH_SIZE": "1", "ZONEWATCH_TIMEOUT": "120", "ZONEWATCH_DELAY": "0"}
    practising.run("import", "-", input="\n".join(backlog))
    practising.run("operator", "--name=R", "--email=r@registry.test", "--url=https://registry.test", "--approved-by=C")
    for command in [("serve", "--port", "0")] if where == "embedded" else [("worker", "-c", "2"), ("beat",)]:
        practising.start(*command)
    try:
        slots = 5 if where == "embedded" else 2
        wait_until(lambda: paths(practice).count("/") >= slots, "the backlog")
        practising.run("import", "-", input="shop.test")
        practising.run("report", URL)
        wait_until(
            lambda: "abuse.phishing" in practising.run("show", "shop.test", "--json", expect=None).stdout, "a verdict"
        )
        assert not any(each.ended_at for each in practice.requests if each.path == "/" and each.host in backlog)
    finally:
        released.set()
