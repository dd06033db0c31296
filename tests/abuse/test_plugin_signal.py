"""The manual's example of an abuse signal, installed as a package after the database was made."""

import json
import re
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.utils import timezone

from abuse import handover, notices, outbox
from abuse.models import Case, Recipient
from classification import registry, signals
from classification.models import Threshold
from demo.practice import PracticeDomain, html
from tests.schedules.crawls.conftest import Crawler, linking
from tests.support.sites import BAKERY

MANUAL = Path(__file__).parents[2] / "docs" / "writing-an-abuse-signal.md"
MODULE = "zonewatch_fake_update"
CASES = "/admin/abuse/case"
BAIT = html(
    "Update", '<p>Your browser is out of date, and must be updated to go on.</p><a href="/setup.exe">Update</a>'
)
REASON = "The page says that the browser is out of date."


@pytest.fixture
def package(tmp_path):
    """The folder that installing the example would leave."""
    manual = MANUAL.read_text()
    group, entry = re.search(r'\[project\.entry-points\."(.*)"\]\n(.*)', manual).groups()
    folder = tmp_path / "plugin"
    metadata = folder / f"{MODULE}-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: zonewatch-fake-update\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n" + entry.replace('"', ""))
    (folder / f"{MODULE}.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    return folder


@contextmanager
def installed(package):
    """Makes this process one that was started with the package installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_registered", dict(registry.classifiers()))
        patch.setattr(signals, "_registered", signals.abuse_signals())
        patch.syspath_prepend(package)
        registry._import_modules.cache_clear()
        try:
            registry.classifiers()
            yield
        finally:
            sys.modules.pop(MODULE, None)


@pytest.fixture
def plugin(db, package):
    with installed(package):
        yield


def test_a_scan_by_the_command_opens_its_case(practising, practice, package):
    practising.env["PYTHONPATH"] += f":{package}"
    practice.add(PracticeDomain("a.test", pages={"/": BAIT}))
    record = json.loads(practising.run("scan", "a.test", "--types", "dns,web", "--json").stdout)
    assert record["labels"]["abuse.fake_update"] is record["labels"]["abuse.flagged"] is True
    listing = "from abuse.models import Case; print(*Case.objects.all())"
    assert "a.test: fake browser update" in practising.run("shell", "-c", listing).stdout


def test_its_case_is_ranked_shown_confirmed_notified_and_handed_over(
    plugin, scan_site, admin_client, mail_server, start_receiver
):
    scan_site("a.test", BAIT)
    case = Case.objects.get()
    assert (case.problem, case.score, case.rank) == ("fake_update", 0.8, 48)
    assert timedelta(days=1) < case.deadline - timezone.now() <= timedelta(days=2)
    queue = admin_client.get(f"{CASES}/?problem__exact=fake_update").text
    assert "a.test" in queue and "Fake browser update 0.80" in queue
    assert REASON in admin_client.get(f"{CASES}/{case.pk}/change/").text

    admin_client.post(f"{CASES}/decide/", {"ids": case.pk, "verdict": "confirmed"})
    rows = admin_client.get(f"{CASES}/precision/").context["rows"]
    assert {row.title: row.percent for row in rows}["Fake browser update"] == 100

    notices.queue(case, "analyst")
    outbox.send_notices()
    assert "used for malware" in mail_server.received[0].get_content()
    receiver = start_receiver()
    csirt = Recipient.objects.create(name="CSIRT", format="intelmq", url=receiver.url, ground="Law")
    handover.queue(case, csirt, "Law", "analyst")
    handover.send_handovers()
    assert json.loads(receiver.requests[0].body)["classification.type"] == "malware-distribution"


def test_an_admin_edits_its_threshold_and_nothing_needs_migrating(plugin, scan_site, admin_client):
    call_command("makemigrations", "--check", "--dry-run")
    assert "Fake browser update" in admin_client.get("/admin/classification/threshold/").text
    threshold = Threshold.objects.get(signal="fake_update")
    admin_client.post(f"/admin/classification/threshold/{threshold.pk}/change/", {"score": "0.9"})
    labels = scan_site("a.test", BAIT).profile.labels
    assert (labels["abuse.fake_update_score"], labels["abuse.flagged"]) == (0.8, False)
    assert not Case.objects.exists()


def test_a_crawl_runs_it_on_every_page(plugin, scanner, practice, settings):
    scanner.approve()
    crawl = Crawler(practice, settings).crawl({"/": linking("/update"), "/update": BAIT}, max_pages=2)
    assert crawl.pages.get(signals="fake_update").url == "http://shop.test/update"
    assert Case.objects.get(problem="fake_update").pages.get().reasons[0] == REASON


def test_its_cases_outlive_the_package(package, scan_site, admin_client):
    with installed(package):
        scan_site("a.test", BAIT)
        admin_client.get("/admin/classification/threshold/")
    case = Case.objects.get()
    page = admin_client.get(f"{CASES}/{case.pk}/change/").text
    assert "Fake update" in page and REASON in page
    for url in (f"{CASES}/", f"{CASES}/precision/", "/admin/classification/threshold/", "/admin/"):
        assert admin_client.get(url).status_code == 200
    assert scan_site("a.test", BAKERY).profile.labels["abuse.flagged"] is False
    admin_client.post(f"{CASES}/decide/", {"ids": case.pk, "verdict": "confirmed"})
    assert Case.objects.get(state="confirmed").abuse == "malware"
