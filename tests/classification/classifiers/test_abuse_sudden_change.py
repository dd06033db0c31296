from datetime import timedelta

from tests.classification.classifiers.sample_pages import BAKERY, NOW, labels, page, rescan, subject
from tests.support.dns_facts import dns_facts, host

HOME = dns_facts(hosts={"shop.test": host("192.0.2.1")})
MOVED = dns_facts(ns=("ns.other.test",), hosts={"shop.test": host("203.0.113.1")})
CASINO = page(
    "<title>Casino</title><div><b>Play the best slots and poker tables tonight, with a welcome offer.</b></div>"
)
REDESIGN = page(
    "<title>Lekker</title><div><b>Ontdek onze nieuwe taarten, koekjes en gebakjes voor ieder feest.</b></div>"
)


def first():
    return labels(subject(), HOME, page(BAKERY))


def on_day(day):
    return subject(now=NOW + timedelta(days=day))


def test_a_first_scan_has_nothing_to_compare_and_the_same_again_scores_nothing():
    assert "abuse.sudden_change" not in first()
    assert rescan(first(), subject(), HOME, page(BAKERY))["abuse.sudden_change_score"] == 0


def test_a_move_with_a_new_design_is_noted_and_does_not_fire():
    after = rescan(first(), subject(), MOVED, REDESIGN)
    assert after["abuse.sudden_change"] is False
    assert "On 2030-01-01 the name servers changed from dns.test to other.test." in after["abuse.sudden_change_reasons"]


def test_another_site_in_another_language_fires_until_two_weeks_have_passed():
    after = rescan(first(), subject(), HOME, CASINO)
    assert after["abuse.sudden_change"] is True
    after = rescan(after, on_day(1), HOME)
    assert after["abuse.sudden_change"] is True
    after = rescan(after, on_day(14), HOME, CASINO)
    assert after["abuse.sudden_change"] is False and "abuse.recent_changes" not in after


def test_changes_seen_by_separate_scans_add_up():
    moved = rescan(first(), subject(), MOVED)
    assert len(rescan(moved, on_day(3), MOVED, REDESIGN)["abuse.sudden_change_reasons"]) == 3


def test_a_parked_name_that_gets_its_site_is_no_change():
    parked = labels(subject(), HOME, page("<h1>This domain is for sale</h1><p>Make us an offer today.</p>"))
    assert rescan(parked, subject(), HOME, page(BAKERY))["abuse.sudden_change_score"] == 0
