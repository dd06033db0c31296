"""A confirmed URL is checked until it is gone."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import attachments, follow_ups, mitigation, verdicts
from abuse.models import Case, CaseUrl
from abuse.models.case_items import Obstacle, UrlState
from abuse.sightings import Sighting, state_of
from abuse.suspicious.reporting import report_text
from abuse.suspicious.watching import MAX_URLS_A_SCAN, claim_urls, due_checks
from classification.models import Profile
from demo.practice import PracticeDomain
from scans.models import Domain
from tests.support.sites import BAKERY, LIBRARY, OTHER_PHISHING, PHISHING

LOGIN = "http://a.test/login"
NOT_FOUND = (404, "<title>Not Found</title>")
HOUR = timedelta(hours=1)


@pytest.fixture
def check(scan_site, time_machine):
    """Confirms a kit at LOGIN. The function scans it again an hour later, and gives the case."""
    time_machine.move_to(timezone.now(), tick=False)
    scan_site("a.test", BAKERY)
    report_text(LOGIN, "ann")
    scan_site("a.test", BAKERY, others={LOGIN: PHISHING})
    verdicts.decide_domains(["a.test"], "confirmed", "analyst")

    def check(found, after=HOUR):
        time_machine.shift(after)
        scan_site("a.test", BAKERY, others={LOGIN: found} if found else {})
        return Case.objects.current().get()

    return check


def is_flagged():
    return Profile.objects.get().labels.get("abuse.flagged")


@pytest.mark.same_on_postgresql
@pytest.mark.parametrize("found", [NOT_FOUND, ("no_address",), LIBRARY], ids=["404", "no address", "replaced"])
def test_a_page_that_is_gone_closes_its_case(check, found):
    case = check(found)
    assert (case.state, case.outcome, case.mitigated_at) == ("mitigated", "removed", timezone.now())
    assert not is_flagged()


@pytest.mark.same_on_postgresql
def test_what_could_not_be_told_is_not_gone(check):
    doubts = [("robots_denied",), ("deferred",), ("lookup_failed",), ("no_reply",), (403, "No."), (503, "Busy.")]
    for found in (None, *doubts, OTHER_PHISHING):
        case = check(found)
        assert (case.state, case.needs_verdict, case.mitigated_at, is_flagged()) == ("confirmed", False, None, True)


def test_one_refused_connection_is_not_gone_and_a_second_is():
    now = timezone.now()
    refused = Sighting(LOGIN, now, UrlState.UNKNOWN, Obstacle.REFUSED)
    assert state_of(CaseUrl(checked_at=now - HOUR), refused, False) == "unknown"
    assert state_of(CaseUrl(checked_at=now - HOUR, obstacle=Obstacle.REFUSED), refused, False) == "gone"


@pytest.mark.same_on_postgresql
def test_checks_slow_down_and_a_page_that_returns_soon_brings_its_case_back(check, monkeypatch):
    def wait():
        return CaseUrl.objects.earliest("pk").check_at - timezone.now()

    returned = []
    monkeypatch.setattr(follow_ups, "case_returned", returned.append)
    first = check(PHISHING)
    assert wait() == HOUR
    check(PHISHING, timedelta(days=20))
    assert wait() == 24 * HOUR
    check(NOT_FOUND)
    assert wait() == HOUR and check(("robots_denied",)).state == "mitigated"
    case = check(OTHER_PHISHING, timedelta(days=10))
    assert (case, case.state, case.mitigated_at, case.confirmation, returned) == (first, "confirmed", None, 2, [first])
    assert is_flagged()
    check(NOT_FOUND)
    check(NOT_FOUND, timedelta(days=31))
    assert CaseUrl.objects.get().check_at is None


def test_suspension_and_release_keep_the_case_and_the_holder(check, load, time_machine):
    load(["a.test", "b.test"], "test")
    load(["b.test"], "test")
    mitigation.close_departed()
    case = Case.objects.get()
    assert (case.outcome, case.mitigated_at) == ("left_zone", timezone.now())
    mitigation.mark_suspended(case)
    time_machine.shift(timedelta(days=2))
    assert case.outcome == "suspended" and not due_checks(timezone.now()).exists()
    Domain.objects.filter(name="a.test").update(cancelled_at=timezone.now() - timedelta(days=60))
    load(["a.test", "b.test"], "test")
    domain = Domain.objects.get(name="a.test")
    assert (domain.contact, domain.registrar) == ("holder@a.test", "Registrar One")
    assert due_checks(timezone.now()).exists()
    assert (check(PHISHING), Case.objects.get().state) == (case, "confirmed")


@pytest.mark.same_on_postgresql
def test_a_page_that_only_the_reporter_gets_stays_until_it_is_closed_by_hand(scan_site, admin_client):
    scan_site("a.test", BAKERY)
    report_text(LOGIN, "ann")
    scan_site("a.test", BAKERY, others={LOGIN: NOT_FOUND})
    case = Case.objects.get()
    attachments.attach(case, "kit.html", PHISHING.encode(), "analyst", case.urls.get())
    verdicts.decide([case.pk], "confirmed", "analyst")
    scan_site("a.test", BAKERY, others={LOGIN: NOT_FOUND})
    assert Case.objects.get().state == "confirmed"
    admin_client.post(f"/admin/abuse/case/{case.pk}/close/", {"note": "The hoster has removed it."})
    assert (Case.objects.get().state, Case.objects.get().outcome) == ("mitigated", "by_hand")


def test_each_of_many_reported_urls_gets_its_turn(add_domains):
    [domain] = add_domains("a.test")
    urls = {f"http://a.test/{number}" for number in range(2 * MAX_URLS_A_SCAN)}
    report_text("\n".join(urls), "ann")
    assert {url for _ in range(2) for url in claim_urls([domain.pk])[domain.pk]} == urls
    assert not due_checks(timezone.now()).exists()


def test_the_dispatcher_checks_hourly_and_records_the_end(scanner, practice, add_domains, time_machine):
    def tick(after):
        time_machine.move_to(timezone.now() + after)
        before = len(practice.requests)
        scanner.tick()
        return [request.path for request in practice.requests[before:]].count("/login")

    site = PracticeDomain("a.test", pages={"/": BAKERY, "/login": PHISHING})
    practice.add(site)
    add_domains("a.test")
    scanner.approve()
    report_text(LOGIN, "ann")
    scanner.tick()
    verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    assert [tick(timedelta(minutes=minutes)) for minutes in (15, 30, 31)] == [1, 0, 1]
    practice.add(replace(site, pages={"/": BAKERY}))
    tick(HOUR)
    case = Case.objects.get()
    assert case.public_state == "closed" and timezone.now() - case.mitigated_at < HOUR
    assert scanner.record("a.test")["labels"]["abuse.flagged"] is False


def test_a_kit_in_place_of_a_confirmed_lookalikes_page_needs_its_own_verdict(scan_site):
    scan_site("paypal-login.test", BAKERY)
    verdicts.decide_domains(["paypal-login.test"], "confirmed", "analyst")
    scan_site("paypal-login.test", LIBRARY)
    assert (Case.objects.get().state, Case.objects.get().needs_verdict) == ("confirmed", False)
    scan_site("paypal-login.test", PHISHING)
    assert (Case.objects.get().state, Case.objects.get().needs_verdict) == ("confirmed", True)


def test_a_check_that_was_planned_with_the_clock_ahead_is_due(check):
    CaseUrl.objects.update(check_at=timezone.now() + timedelta(days=400))
    domain_id = due_checks(timezone.now()).get().case.domain_id
    assert claim_urls([domain_id]) == {domain_id: [LOGIN]} and not due_checks(timezone.now()).exists()
