from dataclasses import replace

from classification.inputs import Page
from classification.registry import label_specs
from classification.results import Missing
from classification.signals import DEFAULT_POLICY, abuse_signals
from tests.classification.classifiers.sample_pages import BAKERY, PHISH, labels, page, rescan, subject
from tests.classification.classifiers.web_facts import HTTP, facts, route
from tests.support.dns_facts import dns_facts

DENIED = facts(route(HTTP, end="robots_denied"))


def test_every_signal_has_its_three_labels():
    for signal in abuse_signals():
        fired, score, reasons = (label_specs()[f"abuse.{signal}{end}"] for end in ("", "_score", "_reasons"))
        assert (fired.facet, score.facet, reasons.facet) == (True, False, False)


def test_false_takes_a_page():
    assert labels(subject(), page(BAKERY))["abuse.flagged"] is False
    assert "abuse.flagged" not in labels(subject(), dns_facts(), DENIED)
    assert labels(subject("paypal-login.test"), DENIED)["abuse.flagged"] is True


def test_a_dns_scan_changes_nothing_that_rests_on_the_page():
    for html in (BAKERY, PHISH):
        before = labels(subject(age=3), dns_facts(), page(html))
        assert before.items() <= rescan(before, subject(age=3), dns_facts()).items()


def test_a_page_that_is_now_refused_is_no_longer_clean_but_stays_flagged():
    assert "abuse.flagged" not in rescan(labels(subject(), page(BAKERY)), subject(), DENIED)
    assert rescan(labels(subject(), page(PHISH)), subject(), DENIED)["abuse.flagged"] is True


def test_the_flag_goes_with_its_cause():
    gone = {Page: Missing("no site", absent=True)}
    assert "abuse.flagged" not in rescan(labels(subject(), page(PHISH)), subject(), missing=gone)
    name = subject("paypal-login.test")
    assert "abuse.flagged" not in rescan(labels(name), name, replace(DEFAULT_POLICY, brands=()))
