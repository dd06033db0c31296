import json
import uuid
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from abuse import case_details, cases, formats, notices, verdicts
from abuse.case_details import SignalScore
from abuse.differences import Difference
from abuse.models import Case, CaseTrait, Evidence, PageTraits, Report
from abuse.precision import precision_by_signal
from abuse.suspicious.reporting import report_text
from classification.inputs import Page
from classification.models import Profile
from classification.pages.fingerprint import is_near
from classification.policy import current_policy
from pipeline.crawls import pages as crawled_pages
from retention.purge import purge
from scans.events import registered_again
from scans.models import Domain
from tests.support.sites import (
    BAKERY,
    FAKE_SHOP,
    LIBRARY,
    OTHER_PHISHING,
    PHISHING,
    Site,
    classify_and_finalise,
    document,
    fingerprint_of,
    variant_of,
)


def states(name="a.test"):
    return list(Case.objects.filter(domain__name=name).order_by("pk").values_list("problem", "state"))


def decide(verdict, name="a.test"):
    return verdicts.decide_domains([name], verdict, "analyst")


def score_of(domain):
    return Profile.objects.get(domain=domain).labels["abuse.phishing_score"]


def crawl(domain, url, html):
    page = document(url, html)
    return cases.add_page_evidence(domain, page, crawled_pages.judge(domain, Page(page), current_policy()))


def test_flags_join_one_case_which_keeps_each_page_that_was_flagged(scan_site, time_machine):
    time_machine.move_to(timezone.now())
    scan_site("clean.test", BAKERY)
    first_score = score_of(scan_site("a.test"))
    first_reasons = Profile.objects.get(domain__name="a.test").quotes["abuse.phishing_reasons"]
    time_machine.shift(timedelta(days=1))
    last_score = score_of(scan_site("a.test", FAKE_SHOP, address="192.0.2.2"))
    assert (states(), states("clean.test")) == ([("phishing", "open")], [])
    found = case_details.load(Case.objects.get())
    assert [signal.name for signal in found.signals] == ["phishing", "fake_shop"]
    shop, kit = found.pages
    assert (kit.title, kit.reasons) == ("Log in to your PayPal account", first_reasons) and shop.reasons
    assert found.changes == [
        Difference("Main page", "as previewed", "a different page"),
        Difference("Addresses", "192.0.2.1", "192.0.2.2"),
    ]
    assert found.scores[0] == SignalScore("Phishing page", first_score, last_score, 0.7)
    assert first_score >= 0.7 > last_score


def test_the_rank_puts_young_phishing_before_a_lookalike(scan_site):
    Domain.objects.create(name="young.test", registered_at=timezone.now())
    scan_site("paypal-login.test", BAKERY)
    scan_site("old.test")
    scan_site("young.test")
    ranked = [case.domain.name for case in Case.objects.order_by("-rank")]
    assert ranked == ["young.test", "old.test", "paypal-login.test"]


def test_a_dismissal_sticks_until_the_page_changes(scan_site):
    original = fingerprint_of(PHISHING)
    scan_site("a.test")
    decide("dismissed")
    scan_site("a.test")
    scan_site("a.test", "")
    scan_site("a.test", variant_of(PHISHING, lambda other: other != original and is_near(other, original)))
    assert states() == [("phishing", "dismissed")]
    scan_site("a.test", OTHER_PHISHING)
    assert states() == [("phishing", "dismissed"), ("phishing", "open")]


def test_a_page_without_a_fingerprint_does_not_count_as_changed(scan_site):
    scan_site("paypal-login.test", BAKERY)
    decide("dismissed", "paypal-login.test")
    scan_site("paypal-login.test", "")
    assert "content.fingerprint" not in Profile.objects.get().labels
    assert states("paypal-login.test") == [("lookalike", "dismissed")]


def test_a_new_holder_inherits_no_case_and_no_dismissal(scan_site):
    domain = scan_site("a.test")
    decide("dismissed")
    scan_site("a.test", FAKE_SHOP)
    registered_again.send(None, domain_ids=[domain.pk])
    assert not PageTraits.objects.exists()
    scan_site("a.test")
    assert states() == [("phishing", "dismissed"), ("fake_shop", "lapsed"), ("phishing", "open")]


def test_confirmed_abuse_that_stops_and_returns_later_is_a_new_case(scan_site, time_machine):
    time_machine.move_to(timezone.now())
    scan_site("a.test")
    decide("confirmed")
    for page in (PHISHING, BAKERY, PHISHING, BAKERY):
        scan_site("a.test", page)
    assert states() == [("phishing", "mitigated")]
    time_machine.shift(timedelta(days=40))
    scan_site("a.test")
    assert states() == [("phishing", "mitigated"), ("phishing", "open")]


def test_a_report_gets_its_evidence_from_the_next_scan_and_a_verdict_ends_its_watching(scan_site):
    domain = scan_site("a.test", BAKERY)
    report_text("http://a.test/login\nhttp://a.test/other", "feed")
    case = Case.objects.get()
    assert (case.url, case_details.load(case).scanned_at) == ("http://a.test/login", None)
    scan_site("a.test", BAKERY)
    assert case_details.load(case).snapshot.addresses == ("192.0.2.1",)
    reported_at = Domain.objects.get().reported_at
    Domain.objects.update(due_at=timezone.now() + timedelta(days=1))

    decide("confirmed")
    domain.refresh_from_db()
    assert domain.reported_at is None and domain.due_at <= timezone.now()
    assert not Report.objects.filter(verified_at=None).exists()

    verdicts.reverse([case.pk], "analyst")
    assert Domain.objects.get().reported_at == reported_at
    assert Report.objects.filter(verified_at=None).count() == 2
    assert states() == [("reported", "open")]


def test_crawled_pages_join_the_case_and_respect_a_dismissal(scan_site):
    domain = scan_site("a.test", BAKERY)
    assert crawl(domain, "http://a.test/plain", LIBRARY) == []
    [case] = crawl(domain, "http://a.test/a", OTHER_PHISHING)
    assert crawl(domain, "http://a.test/a", OTHER_PHISHING) == crawl(domain, "http://a.test/b", PHISHING) == [case]
    found = case_details.load(case)
    assert [page.url for page in found.pages] == ["http://a.test/b", "http://a.test/a"]
    assert Case.objects.get().score == found.pages[0].score > found.pages[1].score
    assert "PayPal" in " ".join(found.reasons)
    decide("dismissed")
    assert crawl(domain, "http://a.test/a", OTHER_PHISHING) == []
    changed = variant_of(PHISHING, lambda other: not is_near(other, fingerprint_of(PHISHING)))
    assert crawl(domain, "http://a.test/c", changed)[0].state == "open"


def test_a_crawled_case_dates_from_the_crawl_and_its_parts_expire_by_their_own_age(
    scan_site, time_machine, content_store
):
    time_machine.move_to(timezone.now(), tick=False)
    domain = scan_site("a.test", BAKERY)
    time_machine.shift(timedelta(days=300))
    url = "https://www.a.test/deep?id=7"
    crawl(domain, url, PHISHING)
    decide("confirmed")
    case = Case.objects.get()
    assert (case.opened_at, case.url) == (timezone.now(), "https://www.a.test/")
    assert formats.event(case, "webhook", uuid.uuid4(), "us")["url"] == url
    assert "deep?id=7" in notices.draft(case).body

    time_machine.shift(timedelta(days=31))
    assert formats.event(case, "webhook", uuid.uuid4(), "us")["url"] == "https://www.a.test/"
    assert "deep?id=7" not in notices.draft(case).body and case_details.load(case).snapshot.addresses

    time_machine.shift(timedelta(days=35))
    assert not case_details.load(case).snapshot.addresses
    purge("test")
    assert [model.objects.count() for model in (Case, Evidence, CaseTrait)] == [1, 0, 0]


def test_a_second_verdict_changes_nothing(scan_site):
    scan_site("a.test")
    assert len(decide("confirmed")) == 1
    assert decide("dismissed") == []
    assert states() == [("phishing", "confirmed")]


def test_precision_and_labels_follow_the_standing_verdicts(scan_site, admin_client):
    for name in "abcde":
        score = score_of(scan_site(f"{name}.test"))
    verdicts.decide_domains(["a.test", "b.test", "c.test"], "confirmed", "=cmd()")
    verdicts.decide_domains(["d.test"], "dismissed", "analyst")
    assert [row.percent for row in precision_by_signal()[:2]] == [75, None]
    verdicts.reverse([Case.objects.get(domain__name="c.test").pk], "analyst")
    assert "67%" in admin_client.get("/admin/abuse/case/precision/").text
    lines = admin_client.get("/admin/abuse/case/verdicts.jsonl").getvalue().splitlines()
    labels = [(row["domain"], row["verdict"], row["abuse"], row["score"]) for row in map(json.loads, lines)]
    assert labels[1:] == [("b.test", "confirmed", "phishing", score), ("d.test", "dismissed", "", score)]
    assert admin_client.get("/admin/abuse/case/verdicts.csv").getvalue().count(b",'=cmd()\r\n") == 2


@pytest.mark.django_db
def test_ordinary_domains_cost_two_queries_at_first_and_one_when_unchanged(monkeypatch, time_machine):
    counts = []

    def count_queries(judged, on_judged=cases.on_judged):
        with CaptureQueriesContext(connection) as queries:
            on_judged(judged)
        counts.append(len(queries))

    monkeypatch.setattr(cases, "on_judged", count_queries)
    time_machine.move_to(timezone.now(), tick=False)
    sites = {f"d{number}.test": Site(BAKERY) for number in range(30)}
    classify_and_finalise(sites)
    classify_and_finalise(sites)
    assert counts == [2, 1]
    time_machine.shift(timedelta(days=28))
    classify_and_finalise(sites)
    assert PageTraits.objects.filter(collected_at__gt=timezone.now() - timedelta(minutes=1)).count() == 30
