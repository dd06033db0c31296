from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import evidence, related
from abuse.hunting import commonness, index, indicators
from abuse.hunting.conditions import Conditions
from abuse.models import Case, Hunt, HuntMatch, IndexedPage, PageIndicator, RuleMatch
from core.models import Alarm, AuditEntry
from demo.practice import PracticeDomain
from retention.erasure import erase
from retention.holdings import Subject
from retention.purge import purge
from retention.registry import holdings
from scans.events import registered_again
from scans.models import Domain
from tests.abuse.hunting.steps import rule_that_is_on, run_hunt
from tests.support.sites import BAKERY, LIBRARY, PHISHING

TAG = "<script>ga('create', 'UA-4471902-1')</script>"
CDN = '<script src="https://cdnjs.cloudflare.com/a.js"></script>'
KIT = '<script src="https://kit.example/a.js"></script>'
WALL = "<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>"


def carriers(text, limit=100):
    ids, after = [], 0
    while after is not None:
        found, after = index.look_up(indicators.readings(text), after, limit)
        ids += [each.domain_id for each in found]
    return [Domain.objects.get(pk=pk).name for pk in ids]


def test_rows_are_written_only_when_the_indicators_change(scan_site):
    scan_site("a.test", LIBRARY + TAG)
    row, seen = PageIndicator.objects.get().pk, IndexedPage.objects.get().collected_at
    scan_site("a.test", f"{LIBRARY}{TAG}<p>News</p>")
    assert PageIndicator.objects.get().pk == row and IndexedPage.objects.get().collected_at > seen
    scan_site("a.test", WALL)
    assert carriers("UA-4471902-7") == ["a.test"]
    scan_site("a.test", LIBRARY + KIT)
    assert (carriers("UA-4471902"), carriers("kit.example")) == ([], ["a.test"])
    scan_site("a.test", LIBRARY)
    assert not IndexedPage.objects.exists() and not PageIndicator.objects.exists()


def test_a_look_up_pages_through_all_readings(scan_site, api_client_of):
    form = '<form action="https://kit.example/">'
    for name, markup in {"a": KIT, "b": form, "c": KIT + form, "d": TAG}.items():
        scan_site(f"{name}.test", LIBRARY + markup, icon=name.encode())
    assert carriers("kit.example", limit=1) == ["a.test", "b.test", "c.test"]
    assert carriers("form_target:kit.example") == ["b.test", "c.test"]
    api = api_client_of("abuse analyst")
    icon = api.get("/api/v1/domains/d.test/record").json()["labels"]["content.favicon"]
    assert [each["domain"] for each in api.get(f"/api/v1/indicators?value={icon}").json()["items"]] == ["d.test"]
    assert run_hunt(indicators=(icon, "form_target:kit.example")).matches.count() == 3
    assert api.get("/api/v1/domains/d.test/indicators").json() == [
        {"kind": "analytics", "value": "UA-4471902"},
        {"kind": "favicon", "value": icon},
    ]
    assert api.get("/api/v1/indicators?value=hello").status_code == 400
    assert AuditEntry.objects.get(action="indicator looked up").detail == icon


def test_what_everybody_has_relates_nobody(scan_site, monkeypatch):
    scan_site("a.test", PHISHING + TAG + CDN + KIT, icon=b"default")
    scan_site("b.test", LIBRARY + TAG + CDN + KIT, icon=b"default")
    scan_site("c.test", BAKERY + CDN + KIT, icon=b"default")
    scan_site("a.test", LIBRARY)  # the case goes by its evidence
    case = Case.objects.get()

    def relatives():
        pivots = [each for each in related.pivots_of(case, evidence.snapshot_of(case)) if each.searches_whole_zone]
        return {each.kind: len(related.find(case, each, undecided=True).domain_ids) for each in pivots}

    assert relatives() == {"page": 0, "favicon": 2, "analytics": 1, "script_host": 2, "form_target": 0}
    monkeypatch.setattr(commonness, "_LEAST_IF_SHAREABLE", 1)
    Domain.objects.create(pk=Domain.objects.latest("pk").pk + 1000, name="after-a-gap-in-the-ids.test")
    assert relatives() == {"page": 0, "analytics": 1, "form_target": 0}
    Domain.objects.bulk_create(Domain(name=f"other-{n}.test") for n in range(146))
    assert {"favicon", "script_host"} <= relatives().keys()  # three of 150 are a fiftieth, and no more
    assert carriers("cdnjs.cloudflare.com") == ["b.test", "c.test"]


@pytest.mark.same_on_postgresql
def test_analysts_see_indicators_and_researchers_do_not(scan_site, client_of):
    domain = scan_site("a.test", PHISHING + TAG)
    scan_site("b.test", LIBRARY + TAG)
    analyst, researcher = client_of("abuse analyst"), client_of("researcher")
    for url in (f"/admin/scans/domain/{domain.pk}/change/", "/admin/reports/relation/object/?kind=domain&name=a.test"):
        assert "UA-4471902" in analyst.get(url).text
        assert "UA-4471902" not in researcher.get(url).text
    for url in ("/admin/reports/relation/?q=UA-4471902-1", "/admin/abuse/pageindicator/?q=UA-4471902"):
        assert "b.test" in analyst.get(url, follow=True).text
        assert "b.test" not in researcher.get(url, follow=True).text
    assert b"b.test,analytics" in analyst.get("/admin/abuse/pageindicator/?q=UA-4471902&_csv").getvalue()
    case_url = f"/admin/abuse/case/{Case.objects.get().pk}"
    assert "Same analytics ID" in analyst.get(f"{case_url}/change/").text
    assert "b.test" in analyst.get(f"{case_url}/related/?kind=analytics&value=UA-4471902").text


def test_a_fault_in_the_extraction_loses_no_labels(scan_site, monkeypatch):
    monkeypatch.setattr(indicators, "extract", lambda page: 1 / 0)
    scan_site("a.test", PHISHING)
    assert Case.objects.exists() and Alarm.objects.get().key == "updating the indicators"


def test_a_new_holder_starts_without_indicators(scan_site):
    registered_again.send(Domain, domain_ids=[scan_site("a.test", LIBRARY + TAG).pk])
    assert not PageIndicator.objects.exists()


@pytest.fixture
def hunted(scanner, practice):
    """A site with an indicator and a domain that leads to it, both matched by a hunt and by a rule."""
    practice.add(
        PracticeDomain("a.test", pages={"/": LIBRARY + TAG}),
        PracticeDomain("other.test", pages={"/": LIBRARY + TAG}),
        PracticeDomain("to-a.test", pages={"/": '<meta http-equiv="refresh" content="0; url=http://a.test/">'}),
    )
    rule_that_is_on(Conditions(text="reading club"), label="club")
    scanner.scan("a.test", "other.test", "to-a.test", types=["web", "content"])
    run_hunt(text="reading club")
    run_hunt(text="http://a.test/login")
    assert carriers("UA-4471902") == ["a.test", "other.test", "to-a.test"]


def test_erasure_and_the_download_cover_hunting(hunted):
    domain = Domain.objects.get(name="a.test")
    cutoff = timezone.now() - timedelta(days=1)
    downloads = {each.name: repr(list(each.download(Subject(domain), cutoff))) for each in holdings()}
    assert "UA-4471902" in downloads["indicators of pages"] and "Reading club" in downloads["matches of hunts"]
    assert not erase(domain, "officer").error
    for model in (PageIndicator, IndexedPage, HuntMatch, RuleMatch):
        assert set(model.objects.values_list("domain__name", flat=True)) == {"other.test"}, model
    assert not Hunt.objects.filter(conditions__contains="a.test").exists()
    assert not AuditEntry.objects.filter(detail__contains="//a.test").exists()


def test_nothing_outlives_the_content_limit(hunted, time_machine, client_of):
    hunt = Hunt.objects.latest("pk")
    time_machine.move_to(timezone.now() + timedelta(days=31))
    assert carriers("UA-4471902") == []
    assert client_of("abuse analyst").get(f"/admin/abuse/hunt/{hunt.pk}/").status_code == 404
    purge("officer")
    assert set(AuditEntry.objects.filter(action="hunt started").values_list("actor", "detail")) == {("analyst", "")}
    assert not any(model.objects.exists() for model in (PageIndicator, IndexedPage, Hunt, HuntMatch, RuleMatch))
