import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo.practice.domains import PracticeDomain
from scans.probes.dns.spf import expand, parse
from scans.probes.dns.spf_evaluation import MAX_LOOKUPS, Evaluation
from tests.support.dns_facts import codes, judge, ok

SOUND = """
a A:Mail.Shop.Test. a/24 a//64 mx:b.test/0//0 ptr ptr:b.test ?all ip4:192.0.2.9/24 ip6:::ffff:192.0.2.1/96
include:_spf.xn--p1ai include:b.1-2 exists:%{ir}.%{l1r+-}._spf.%{d2} a:%{H} a:x%%y%_z%-.test a:b:c/d.test
exp=why.%{d} ra=postmaster v=spf1 note= include=b.test
"""
MALFORMED = """
all. -all:x all/8 ~ --all a: a/33 a/024 a//129 a/24/64 a:host a:192.0.2.1 a:b.test:25 a:b.test~all mx:b.-test ptr/8
ip4 ip4: ip4:192.0.2 ip4:192.0.2.01 ip4:192.0.2.1/33 ip4:192.0.2.1//32 ip4:192.0.2.0/255.255.255.0 ip4:b.test
ip4/192.0.2.1 ipv4:192.0.2.1 ip6:192.0.2.1 ip6:fe80::1%1 192.0.2.7 include include:b.test/24 include:b.test, exists
redirect:b.test redirect= +redirect=b.test exp=-all =x 1x=y x=%y a:%{x}.test a:%{d0}.test a:%{c}.test a:%.test –all
"""


@pytest.mark.parametrize("term", SOUND.split())
def test_sound_terms(term):
    assert parse(f"v=spf1  {term} ").bad_terms == ()


@pytest.mark.parametrize("term", MALFORMED.split())
def test_a_malformed_term_counts_even_after_all(term):
    assert parse(f"v=spf1 -all {term}").bad_terms == (term,)


@pytest.mark.parametrize("name", ["redirect", "exp"])
def test_these_modifiers_may_stand_once(name):
    assert parse(f"v=spf1 {name}=a.test {name}=b.test").bad_terms == (f"{name}=b.test",)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("%{d}", "mail.my-shop.test"),
        ("%{d2}.%{o}", "my-shop.test.sender.test"),
        ("%{d2r}", "my-shop.mail"),
        ("%{d9-}", "mail.my.shop.test"),
        ("a%%%_%-.test", "a% %20.test"),
        ("%{d}." * 20 + "x", "mail.my-shop.test." * 14 + "x"),
        ("%{i}.%{d}", None),
    ],
)
def test_macros(target, name):
    assert expand(target, "mail.my-shop.test", "sender.test") == name


PARTS = st.sampled_from([" ", " a", " mx", " include:", " redirect=", " ip6:", ":", "/", "0", "%{", "d", "}", "b.test"])


@given(st.lists(PARTS | st.text(max_size=2), max_size=60).map("".join))
def test_any_record_that_includes_itself_ends_within_the_limit(terms):
    text = f"v=spf1 {terms}"
    evaluation = Evaluation("b.test", (text,), {"b.test": ok(text)}, {})
    assert len(evaluation.wanted) <= MAX_LOOKUPS
    assert evaluation.faults or not parse(text).bad_terms


@pytest.mark.parametrize(
    ("terms", "strength"),
    [
        ("a:six.shop.test a:six.shop.test a:six.shop.test include:_spf.%{d} -all", "strict"),
        ("a:x.shop.test mx:six.shop.test exists:y.shop.test -all", "invalid"),
        ("mx:many.shop.test -all", "invalid"),
        (r"a\010-all", "invalid"),
        ("include:tab.shop.test -all", "invalid"),
    ],
)
def test_through_the_probe(scan, terms, strength):
    records = [f'@ TXT "v=spf1 {terms}"', "six AAAA 2001:db8::1", '_spf TXT "v=spf1 -a" "ll ip4:1.2.3.4"']
    records += [r'tab TXT "v=spf1 a\009-all"', *(f"many MX {n} six" for n in range(11))]
    result = judge("mail_spf", scan(PracticeDomain("shop.test", records=records)))
    assert result.labels["mail.spf_strength"] == strength
    assert codes(result) == ({"mail.spf_invalid"} if strength == "invalid" else set())
