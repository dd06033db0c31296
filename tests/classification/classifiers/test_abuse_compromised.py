from dataclasses import replace

import pytest

from classification.inputs import ReportedPages
from classification.reported_urls import public_labels
from tests.classification.classifiers.sample_pages import BAKERY, labels, page, rescan, subject
from tests.classification.classifiers.web_facts import HTTP, facts, route

OLD = subject(age=3000)
CASINO = "<title>Best online casino</title><h1>Casino bonus</h1><p>Play roulette and slots for real money.</p>"
ELSEWHERE = page(CASINO, url="https://lucky.test/")
DEFACED = "<title>Hacked by N0body</title><p>Greetz to all.</p>"


def test_an_established_site_that_starts_redirecting_fires_until_it_stops():
    found = labels(page(BAKERY), OLD)
    for _ in range(2):
        found = rescan(found, ELSEWHERE, OLD)
        assert found["abuse.compromised"] is True
        assert '"lucky.test", for gambling' in found["abuse.compromised_reasons"][0]
        assert found["abuse.origin"] == "hacked"
    assert rescan(found, page(BAKERY), OLD)["abuse.compromised"] is False


def test_the_targets_name_is_enough_when_it_cannot_be_fetched():
    web = facts(route(HTTP, "https://cheap-viagra.test/", end="robots_denied"))
    assert rescan(labels(page(BAKERY), OLD), web, OLD)["abuse.compromised"] is True


def test_so_is_that_of_a_scripts_target():
    sent = replace(page(BAKERY), view="rendered", script_redirects=("https://shop.test/", "https://casino9.test/"))
    assert rescan(labels(page(BAKERY), OLD), sent, OLD)["abuse.compromised"] is True


def test_labels_from_before_this_signal_show_an_established_site_too():
    before = {"content.type": "content", "web.title": "Bakkerij Jansen", "web.other_site": False}
    assert rescan(before, ELSEWHERE, OLD)["abuse.compromised"] is True
    assert rescan(before | {"web.title": "Casino Jansen"}, ELSEWHERE, OLD)["abuse.compromised"] is False


@pytest.mark.parametrize("before", [CASINO, "<p>This domain is for sale.</p>"])
def test_a_casino_that_moves_or_a_parked_name_that_is_sold_is_not_hacked(before):
    assert rescan(labels(page(before), OLD), ELSEWHERE, OLD)["abuse.compromised"] is False


def test_a_new_holder_a_first_scan_and_an_ordinary_move_are_not_hacked():
    before = labels(page(BAKERY), OLD)
    assert rescan(before, ELSEWHERE, subject(age=2))["abuse.compromised"] is False
    assert labels(ELSEWHERE, OLD)["abuse.compromised"] is False
    assert rescan(before, page(BAKERY, url="https://casino-bakkerij.test/"), OLD)["abuse.compromised"] is False


def test_spam_in_the_sites_place_fires_but_a_change_of_trade_does_not():
    before = labels(page(BAKERY), OLD)
    spam = page("<title>Slot gacor hari ini</title><h1>Situs togel</h1><p>Judi slot maxwin.</p>")
    assert rescan(before, spam, OLD)["abuse.compromised"] is True
    assert rescan(before, page(CASINO), OLD)["abuse.compromised"] is False


@pytest.mark.parametrize(
    ("signal", "html"), [("compromised", DEFACED), ("scam", '<p>You have 1 new voicemail.</p><a href="/x">Play</a>')]
)
def test_a_reported_page_counts_and_researchers_do_not_see_its_url(signal, html):
    found = labels(page(BAKERY), ReportedPages((page(html, url="https://shop.test/secret/"),)))
    assert found[f"abuse.{signal}"] is True
    assert "/secret/" in found[f"abuse.{signal}_reasons"][0]
    assert "/secret/" not in str(public_labels(found))
