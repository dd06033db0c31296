import pytest

from classification.classifiers.mail_spf import Spf, classify
from classification.inputs import Previous, Subject
from classification.results import CouldNotTell
from tests.support.dns_facts import NAME, NODATA, NOW, TIMEOUT, codes, dns_facts, judge, ok

INCLUDES = {
    "five.test": ok("v=spf1 a mx ptr exists:%{i}.x.test a:b.test/24 ~all"),
    "loop.test": ok("v=spf1 redirect=loop.test"),
    "open.test": ok("v=spf1 +all"),
    "twice.test": ok("v=spf1 -all", "v=spf1 a -all"),
    "empty.test": NODATA,
    "slow.test": TIMEOUT,
    "typo.test": ok("v=spf1 ip4:192.0.2.300 -all"),
    "stale.test": ok("v=spf1 a:gone.test mx:gone.test -all"),
    "shop.test._spf.test": ok("v=spf1 ~all"),
}
TARGETS = {
    **dict.fromkeys(["A gone.test", "AAAA gone.test", "MX gone.test", "A six.test"], NODATA),
    "A four.test": ok("192.0.2.1"),
    "AAAA six.test": ok("2001:db8::1"),
    "A slow.test": TIMEOUT,
    "MX ten.test": ok(*(f"{n} mx{n}.test" for n in range(10))),
    "MX eleven.test": ok(*(f"{n} mx{n}.test" for n in range(11))),
}


def spf(*texts):
    return judge("mail_spf", dns_facts(txt=ok(*texts), spf_includes=INCLUDES, spf_targets=TARGETS))


@pytest.mark.parametrize(
    ("terms", "strength", "code"),
    [
        ("ip4:192.0.2.0/24 ip6:2001:db8::/32 -all exp=why.test", "strict", None),
        ("MX ~ALL", "soft", None),
        ("mx", "neutral", None),
        ("redirect=five.test", "soft", None),
        ("redirect=loop.test -all include:loop.test", "strict", None),
        ("include:slow.test -all", None, None),
        ("include:unasked.test -all", None, None),
        ("a:slow.test -all", None, None),
        ("include:slow.test -all junk", "invalid", "invalid"),
        ("include:typo.test -all", "invalid", "invalid"),
        ("include:%{ir}.%{v}.%{d}.spf.test ~all", "soft", None),
        ("redirect=%{d}._spf.test", "soft", None),
        ("redirect=%{l}.spf.test", None, None),
        ("a:gone.test exists:gone.test -all", "strict", None),
        ("include:stale.test exists:gone.test -all", "invalid", "invalid"),
        ("a:four.test a:four.test a:four.test a:six.test a:six.test a:six.test -all", "strict", None),
        ("exists:%{i}.a.test exists:%{i}.b.test exists:%{i}.c.test -all", "strict", None),
        ("-all a:gone.test a:gone.test a:gone.test", "strict", None),
        ("mx:ten.test -all", "strict", None),
        ("mx:eleven.test -all", "invalid", "invalid"),
        ("exists:four.test -all", "open", "allows_all"),
        ("a:gone.test/0 -all", "strict", None),
        ("-ip6:::/0 ~all", "soft", None),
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


def test_a_failed_lookup_keeps_the_strength_only_of_the_same_record():
    text = "v=spf1 include:slow.test -all"
    inputs = dns_facts(txt=ok(text), spf_includes=INCLUDES), Subject(NAME, NOW)
    with pytest.raises(CouldNotTell):
        classify(*inputs, Previous({"mail.spf": text}, NOW))
    assert classify(*inputs, Previous({"mail.spf": "v=spf1 -all"}, NOW)) == Spf(text)
