import pytest

from tests.support.dns_facts import NODATA, TIMEOUT, codes, dns_facts, judge, ok

INCLUDES = {
    "five.test": ok("v=spf1 a mx ptr exists:%{i}.x.test a:b.test/24 ~all"),
    "loop.test": ok("v=spf1 redirect=loop.test"),
    "open.test": ok("v=spf1 +all"),
    "twice.test": ok("v=spf1 -all", "v=spf1 a -all"),
    "empty.test": NODATA,
    "slow.test": TIMEOUT,
}


def spf(*texts):
    return judge("mail_spf", dns_facts(txt=ok(*texts), spf_includes=INCLUDES))


@pytest.mark.parametrize(
    ("terms", "strength", "code"),
    [
        ("ip4:192.0.2.0/24 ip6:2001:db8::/32 -all exp=why.test", "strict", None),
        ("MX ~ALL", "soft", None),
        ("mx", "neutral", None),
        ("redirect=five.test", "soft", None),
        ("redirect=loop.test -all include:loop.test", "strict", None),
        ("include:slow.test -all", "strict", None),
        ("redirect=slow.test", None, None),
        ("all", "open", "allows_all"),
        ("ip4:0.0.0.0/0 -all", "open", "allows_all"),
        ("include:open.test -all", "open", "allows_all"),
        ("a a a a include:five.test -all", "strict", None),
        ("a a a a a include:five.test -all", "invalid", "too_many_lookups"),
        ("include:five.test include:Five.test. -all", "invalid", "too_many_lookups"),
        ("include:loop.test -all", "invalid", "too_many_lookups"),
        ("include:twice.test -all", "invalid", "multiple"),
        ("include:empty.test -all", "invalid", "invalid"),
        ("ip4:2001:db8::1 -all", "invalid", "invalid"),
        ("inculde:five.test -all", "invalid", "invalid"),
    ],
)
def test_records(terms, strength, code):
    result = spf("unrelated", f"v=spf1 {terms}")
    assert result.labels["mail.spf"] == f"v=spf1 {terms}"
    assert result.labels.get("mail.spf_strength") == strength
    assert codes(result) == ({f"mail.spf_{code}"} if code else set())


def test_two_records():
    assert codes(spf("v=spf1 -all", "V=SPF1")) == {"mail.spf_multiple"}


def test_absent_differs_from_a_timeout():
    assert spf("v=spf10 -all", "spf2.0/pra -all").labels == {"mail.spf_strength": "absent"}
    assert judge("mail_spf", dns_facts(txt=TIMEOUT)).status == "skipped"
