import pytest

from scans.probes.dns.facts import AddressOrigin, HostAddresses
from tests.support.dns_facts import TIMEOUT, dns_facts, host, judge


def hosted(origin=None, alias=None):
    hosts = {"shop.test": host("192.0.2.1"), "www.shop.test": host("192.0.2.1", aliases=(alias,) if alias else ())}
    return judge("hosting", dns_facts(hosts=hosts, origins={"192.0.2.1": origin} if origin else {}))


def test_the_network():
    expected = {"hosting.provider": "Small Host", "hosting.asn": 64500, "hosting.country": "CZ"}
    assert hosted(AddressOrigin(64500, "Small Host", "CZ")).labels == expected


@pytest.mark.parametrize(
    ("origin", "alias", "provider"),
    [
        (AddressOrigin(13335, "CLOUDFLARENET"), None, "Cloudflare"),
        (AddressOrigin(13335, "CLOUDFLARENET"), "shops.myshopify.com", "Shopify"),
        (None, "web7.farm.test", "farm.test"),
    ],
)
def test_provider(origin, alias, provider):
    assert hosted(origin, alias).labels["hosting.provider"] == provider


def test_the_domains_own_name_is_never_the_provider():
    assert hosted(alias="shop.test").status == "skipped"


def test_no_address_differs_from_a_timeout():
    assert judge("hosting", dns_facts(hosts={"shop.test": host()})).status == "absent"
    assert judge("hosting", dns_facts(hosts={"shop.test": HostAddresses(TIMEOUT, TIMEOUT)})).status == "skipped"
