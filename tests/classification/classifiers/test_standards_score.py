import random
from datetime import timedelta

import pytest
from django.utils import timezone

from classification import profiles
from classification.classifiers.standards_score import classify
from classification.inputs import Standing
from classification.registry import classifiers
from classification.results import CouldNotTell, NotApplicable
from classification.runner import Result
from classification.scoring import PARTS
from tests.support.installation import ROOT

YES = "dns.tcp dns.edns dns.caa mail.tls_rpt web.https_redirect web.hsts ipv6.dns ipv6.web ipv6.mail"
MODEL = {
    **dict.fromkeys([*YES.split(), "ipv6.web_reachable", "ipv6.mail_reachable"], True),
    **dict.fromkeys(("dns.status", "mail.status", "web.status"), "ok"),
    **dict.fromkeys(("tls.status", "web.security_txt", "rpki.dns", "rpki.web", "rpki.mail"), "valid"),
    "dns.redundancy": "diverse",
    "dns.dnssec": "secure",
    "mail.spf_strength": "strict",
    "mail.dmarc": "reject",
    "mail.dane": "full",
    "mail.mta_sts": "absent",
    "mail.mx_dnssec": "full",
    "tls.oldest_version": "TLSv1.2",
}


def score(labels, *codes):
    return classify(Standing(labels, frozenset(codes), frozenset(classifiers())))


def test_a_model_domain_passes_tests_worth_100_points():
    result = score(MODEL)
    assert (result.score, result.band, result.tested, result.failed) == (100, "90-100", 100, [])
    assert [getattr(result, part.name) for part in PARTS] == [100] * 6


@pytest.mark.parametrize(
    ("changes", "codes", "expected", "failed"),
    [
        ({"dns.dnssec": "insecure"}, (), 85, "signed sound_signing"),
        ({}, ("dnssec.sha1_ds",), 97, "sound_signing"),
        ({"dns.redundancy": "single_server"}, (), 94, "two_servers two_networks"),
        ({}, ("dns.glue_mismatch", "dns.lame_server"), 94, "delegation"),
        ({"mail.dane": "absent"}, (), 96, "authenticated_tls"),
        ({"mail.dane": "absent", "mail.mta_sts_mode": "enforce"}, (), 100, ""),
        ({"mail.dane": "absent", "mail.mta_sts_mode": "enforce"}, ("mail.mta_sts_mismatch",), 96, "authenticated_tls"),
        ({"mail.status": "null_mx", "mail.tls_rpt": False}, (), 100, ""),
        ({"tls.status": "none"}, (), 75, "certificate https_redirect hsts tls_versions caa security_txt"),
        ({"tls.status": "none", "web.status": "no_address"}, (), 100, ""),
        ({"ipv6.web_reachable": False}, (), 96, "ipv6_web"),
        ({"dns.status": "unreachable"}, (), 0, ""),
    ],
)
def test_a_fault_costs_the_points_of_its_tests(changes, codes, expected, failed):
    result = score(MODEL | changes, *codes)
    assert (result.score, list(result.failed or ())) == (expected, failed.split())


def test_tls_reports_are_not_asked_of_a_domain_that_may_take_no_mail():
    labels = {"dns.status": "ok", "mail.tls_rpt": False}
    assert score(labels).failed == []
    assert score(labels | {"mail.mx_dnssec": "full"}).failed == ["tls_reports"]


def test_what_could_not_be_tested_lowers_nothing():
    chance = random.Random(1)
    for _ in range(200):
        tested = [name for name in MODEL if name not in ("dns.status", "mail.status", "web.status")]
        labels = MODEL | dict.fromkeys(chance.sample(tested, 8), False)
        fewer = {name: value for name, value in labels.items() if name not in tested or chance.random() < 0.7}
        assert score(fewer).score >= score(labels).score


def test_a_part_that_was_not_tested_has_no_label():
    result = classify(Standing({"mail.dmarc": "absent"}, frozenset(), frozenset()))
    assert (result.score, result.mail, result.routing, result.tested) == (94, 76, None, 6)
    with pytest.raises(CouldNotTell):
        classify(Standing({}, frozenset(), frozenset()))
    with pytest.raises(NotApplicable):
        score({"dns.status": "nxdomain"})


def test_the_score_counts_what_earlier_scans_of_other_types_found():
    then = timezone.now() - timedelta(days=7)
    first = profiles.merge(None, {"web_hsts": Result(1, "done", labels={"web.hsts": False})}, then, ["web"])
    mail = {"mail_dmarc": Result(1, "done", labels={"mail.dmarc": "absent"})}
    second = profiles.merge(first, mail, timezone.now(), ["dns"])
    assert (first.labels["standards.score"], second.labels["standards.score"]) == (96, 90)


def test_the_manual_publishes_every_test_with_its_points():
    manual = (ROOT / "docs/standards.md").read_text()
    for test in (test for part in PARTS for test in part.tests):
        assert f"| `{test.name}` | {test.title} | {test.points} |" in manual
