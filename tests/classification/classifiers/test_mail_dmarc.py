import pytest

from tests.support.dns_facts import TIMEOUT, codes, dns_facts, judge, ok


@pytest.mark.parametrize(
    ("texts", "strength"),
    [
        (["v=DMARC1; p=Reject; sp=none; pct=100"], "reject"),
        (["v=DMARC1;p = quarantine"], "quarantine"),
        (["v=DMARC1; p=reject; pct=20"], "partial"),
        (["v=DMARC1; p=none; pct=20"], "monitor"),
        (["v=DMARC1; rua=mailto:a@shop.test"], "monitor"),
        (["v=DMARC1; p=block"], "invalid"),
        (["v=DMARC1; p=none", "v=DMARC1; p=reject"], "invalid"),
        (["v=spf1 -all"], "absent"),
        (["v=dmarc1; p=reject"], "absent"),
        (["V = DMARC1 ; P = REJECT ; T = N ;"], "reject"),
        (["v=DMARC1; p=reject; t=y"], "quarantine"),
        (["v=DMARC1; p=quarantine; t=Y"], "monitor"),
        (["v=DMARC1; p=reject; t=maybe"], "reject"),
        (["v=DMARC1; p=reject; pct=0"], "quarantine"),
        (["v=DMARC1; p=quarantine; pct=0"], "monitor"),
        (["v=DMARC1; p=reject; pct=0; t=y"], "quarantine"),
        (["v=DMARC1; p=reject; pct=half"], "reject"),
        (["v=DMARC1; p=reject; pct=150"], "reject"),
        (["v=DMARC1; p=reject; adkim=x; fo=9; junk"], "reject"),
        (["v=DMARC1; p=reject; np=none"], "reject"),
        (["v=DMARC1; p=reject; sp=rejekt"], "invalid"),
        (["v=DMARC1; p=reject; np="], "invalid"),
        (["v=DMARC1; p=none; p=reject"], "invalid"),
        (["v=DMARC1; p=block; rua=a@shop.test"], "invalid"),
        (["v=DMARC1; sp=reject"], "invalid"),
    ],
)
def test_strength(texts, strength):
    result = judge("mail_dmarc", dns_facts(dmarc=ok(*texts)))
    assert result.labels == {"mail.dmarc": strength}
    assert codes(result) == ({"mail.dmarc_invalid"} if strength == "invalid" else set())


def test_a_subdomain_gets_the_subdomain_policy():
    facts = dns_facts(dmarc=ok("v=DMARC1; p=reject; sp=none"), dmarc_inherited=True)
    assert judge("mail_dmarc", facts).labels == {"mail.dmarc": "monitor"}


@pytest.mark.parametrize("tags", ["p=block", "p=reject; sp=all", "p=reject; np=nope"])
def test_a_bad_policy_with_an_address_for_reports_only_monitors(tags):
    result = judge("mail_dmarc", dns_facts(dmarc=ok(f"v=DMARC1; {tags}; rua=junk, mailto:a@shop.test")))
    assert (result.labels, codes(result)) == ({"mail.dmarc": "monitor"}, {"mail.dmarc_invalid"})


def test_testing_lowers_an_inherited_policy_too():
    facts = dns_facts(dmarc=ok("v=DMARC1; p=none; sp=reject; t=y"), dmarc_inherited=True)
    assert judge("mail_dmarc", facts).labels == {"mail.dmarc": "quarantine"}


def test_a_timeout_is_not_absence():
    assert judge("mail_dmarc", dns_facts(dmarc=TIMEOUT)).status == "skipped"
