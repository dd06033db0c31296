import pytest

from scans.probes.dns.facts import AddressOrigin, HostAddresses
from tests.classification.classifiers.sample_pages import labels, rescan, results, subject
from tests.support.dns_facts import NODATA, TIMEOUT, dns_facts, ok


def served_from(*firsts, ttl=60, asn=None):
    addresses = [f"{first}.1.2.3" for first in firsts]
    origins = {address: AddressOrigin(asn) for address in addresses}
    return dns_facts(hosts={"shop.test": HostAddresses(ok(*addresses, ttl=ttl), NODATA)}, origins=origins)


def test_many_networks_with_a_short_ttl():
    found = labels(subject(), served_from(31, 46, 78, 91, 178))
    assert found["abuse.fast_flux"] is True
    assert "5 addresses in 5 networks" in found["abuse.fast_flux_reasons"][0]


def test_a_cdn_a_cloud_and_a_long_ttl_are_not_flux():
    many = (31, 46, 78, 91, 178)
    for dns in (served_from(*many, asn=64500), served_from(3, 18, 34, 52, 20), served_from(*many, ttl=3600)):
        assert labels(subject(), dns)["abuse.fast_flux_score"] == 0


def test_three_networks_fire_only_when_they_keep_changing():
    before = labels(subject(), served_from(31, 46, 78))
    assert rescan(before, subject(), served_from(31, 46, 78))["abuse.fast_flux"] is False
    assert rescan(before, subject(), served_from(91, 178, 78))["abuse.fast_flux"] is True


def balanced(addresses, origins=(), aliases=()):
    answer = ok(*addresses, ttl=60, aliases=aliases)
    return dns_facts(
        hosts={"shop.test": HostAddresses(answer, NODATA)}, origins=dict(zip(addresses, origins, strict=False))
    )


IRELAND = ["63.33.1.1", "46.137.1.1", "176.34.1.1", "79.125.1.1", "52.17.1.1"]
IRELAND_LATER = ["108.129.1.1", "63.35.1.1", "46.51.130.1", "99.80.1.1", "54.72.1.1"]
HOMES, OTHER_HOMES = ([f"{first}.{second}.2.3" for first in (31, 46, 78, 91, 178)] for second in (1, 2))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (balanced(IRELAND), balanced(IRELAND_LATER)),
        (balanced(IRELAND, [AddressOrigin(country=code) for code in ("IE", "US", "DE")]), balanced(IRELAND_LATER)),
        (
            balanced(IRELAND, map(AddressOrigin, [16509, 14618, 8987])),
            balanced(IRELAND_LATER, [AddressOrigin(14618)] * 5),
        ),
        (balanced(HOMES, aliases=("e1.a.akamaiedge.net",)), balanced(OTHER_HOMES, aliases=("e1.a.akamaiedge.net",))),
    ],
    ids=["no MMDB", "countries only", "several systems", "a CDN inside other networks"],
)
def test_a_load_balancer_that_moves_is_neither_flux_nor_a_change(first, second):
    after = rescan(labels(subject(), first), subject(), second)
    assert (after["abuse.fast_flux_score"], after["abuse.sudden_change_score"]) == (0, 0)


def test_the_networks_of_an_older_scan_are_recognised_as_the_cloud():
    before = {"abuse.footprint": {"web": ["63.33.0.0/16", "52.17.0.0/16"]}}
    assert rescan(before, subject(), balanced(IRELAND_LATER))["abuse.sudden_change_score"] == 0


def test_flux_is_not_hidden_by_an_alias_or_an_address_in_a_cloud():
    assert labels(subject(), balanced([*HOMES, IRELAND[0]], aliases=("lb.flux.test",)))["abuse.fast_flux"] is True


def test_a_timeout_is_not_a_no():
    dns = dns_facts(hosts={"shop.test": HostAddresses(TIMEOUT, TIMEOUT)})
    assert results(subject(), dns)["abuse_fast_flux"].status == "skipped"
