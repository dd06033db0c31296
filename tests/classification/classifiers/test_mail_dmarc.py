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
    ],
)
def test_strength(texts, strength):
    result = judge("mail_dmarc", dns_facts(dmarc=ok(*texts)))
    assert result.labels == {"mail.dmarc": strength}
    assert codes(result) == ({"mail.dmarc_invalid"} if strength == "invalid" else set())


def test_a_subdomain_gets_the_subdomain_policy():
    facts = dns_facts(dmarc=ok("v=DMARC1; p=reject; sp=none"), dmarc_inherited=True)
    assert judge("mail_dmarc", facts).labels == {"mail.dmarc": "monitor"}


def test_a_timeout_is_not_absence():
    assert judge("mail_dmarc", dns_facts(dmarc=TIMEOUT)).status == "skipped"
