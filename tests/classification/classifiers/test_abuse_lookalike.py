from dataclasses import replace

import pytest

from classification.lookalikes import Brand
from classification.signals import DEFAULT_POLICY
from tests.classification.classifiers.sample_pages import labels, subject
from tests.support.dns_facts import dns_facts


def puny(label):
    return f"xn--{label.encode('punycode').decode()}.test"


@pytest.mark.parametrize(
    "name",
    [
        *(
            "paypal-login-check.test",
            "securepaypal.test",
            "mijnrabobank.test",
            "abn-amro-inloggen.test",
            "netflxlogin.test",
        ),
        *(
            "paypa1.test",
            "rnicrosoft.test",
            "g00gle.test",
            "paypai.test",
            puny("pаypаl"),
            puny("аррӏе"),
            puny("nétflix"),
        ),
        *("paypall.test", "rabobnak.test", "netflx.test", "facebok-login.test", "dhl-tracking.co.uk"),
        "paypal.com.shop.test",
    ],
)
def test_imitations(name):
    found = labels(subject(name))
    assert found["abuse.lookalike"] is True and found["abuse.lookalike_reasons"]


@pytest.mark.parametrize(
    "name",
    [
        *("paypal.com", "login.paypal.com", "pineapple-support.test", "apple-pie.test", "finance.test", "ample.test"),
        *("digidak.test", "revolution.test", "amazonas-reizen.test", "dhi.test", "xn--a.test", "xn--99999999.test"),
        "amazon-tours.com.au",
    ],
)
def test_own_and_innocent_names(name):
    assert labels(subject(name))["abuse.lookalike"] is False


def test_the_admins_list_replaces_the_default():
    brands = (Brand("Žlutá Banka", ("Žlutá banka", "", "-"), ("zlutabanka.test",)), Brand("?", (), ()))
    policy = replace(DEFAULT_POLICY, brands=brands)
    assert labels(subject("zlutabanka-ucet.test"), policy)["abuse.lookalike"] is True
    assert labels(subject("zlutabanka.test"), policy)["abuse.lookalike"] is False
    assert labels(subject("paypal-login.test"), policy)["abuse.lookalike"] is False


@pytest.mark.parametrize(
    "word", ["cloud", "mining", "revolt", "re-volt", "goggle", "amazone", "my-cloud", "cloud-login", "fjällexpressen"]
)
def test_an_ordinary_word_is_no_typo(word):
    name = f"{word}.test" if word.isascii() else puny(word)
    assert labels(subject(name, age=0))["abuse.lookalike"] is False


@pytest.mark.parametrize(
    ("name", "when_new", "when_undated", "when_old"),
    [
        ("paypal.test", True, False, False),
        ("rab0bank.test", True, True, False),
        ("gooogle.test", True, True, False),
        ("postnlpakketservice.test", True, True, False),
        ("paypal-login.test", True, True, True),
    ],
)
def test_an_old_name_is_taken_for_the_brands_own(name, when_new, when_undated, when_old):
    fired = [labels(subject(name, age=age))["abuse.lookalike"] for age in (3, None, 4000)]
    assert fired == [when_new, when_undated, when_old]


@pytest.mark.parametrize(
    ("servers", "fires"),
    [(["ns1.markmonitor.com", "ns2.markmonitor.com"], False), (["ns1.markmonitor.com", "ns.kit.test"], True)],
)
def test_a_name_that_only_a_brand_protection_firm_serves_is_exempt(servers, fires):
    assert labels(subject("paypal-login.test", age=3), dns_facts(ns=servers))["abuse.lookalike"] is fires
