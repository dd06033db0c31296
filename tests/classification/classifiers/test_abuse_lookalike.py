from dataclasses import replace

import pytest

from classification.lookalikes import Brand
from classification.signals import DEFAULT_POLICY
from tests.classification.classifiers.sample_pages import labels, subject


def puny(label):
    return f"xn--{label.encode('punycode').decode()}.test"


@pytest.mark.parametrize(
    "name",
    [
        *("paypal-login-check.test", "securepaypal.test", "mijnrabobank.test", "abn-amro-inloggen.test", "paypal.test"),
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
