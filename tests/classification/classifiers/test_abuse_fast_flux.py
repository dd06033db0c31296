from scans.probes.dns.facts import Host, Origin
from tests.classification.classifiers.sample_pages import labels, rescan, results, subject
from tests.support.dns_facts import NODATA, TIMEOUT, dns_facts, ok


def served_from(*firsts, ttl=60, asn=None):
    addresses = [f"{first}.1.2.3" for first in firsts]
    origins = {address: Origin(asn) for address in addresses}
    return dns_facts(hosts={"shop.test": Host(ok(*addresses, ttl=ttl), NODATA)}, origins=origins)


def test_many_networks_with_a_short_ttl():
    found = labels(subject(), served_from(31, 46, 78, 91, 178))
    assert found["abuse.fast_flux"] is True
    assert "5 addresses in 5 networks" in found["abuse.fast_flux_reasons"][0]


def test_a_cdn_a_cloud_and_a_long_ttl_are_not_flux():
    many = (31, 46, 78, 91, 178)
    for dns in (served_from(*many, asn=64500), served_from(3, 18, 34, 52, 54), served_from(*many, ttl=3600)):
        assert labels(subject(), dns)["abuse.fast_flux_score"] == 0


def test_three_networks_fire_only_when_they_keep_changing():
    before = labels(subject(), served_from(31, 46, 78))
    assert rescan(before, subject(), served_from(31, 46, 78))["abuse.fast_flux"] is False
    assert rescan(before, subject(), served_from(91, 178, 78))["abuse.fast_flux"] is True


def test_a_timeout_is_not_a_no():
    dns = dns_facts(hosts={"shop.test": Host(TIMEOUT, TIMEOUT)})
    assert results(subject(), dns)["abuse_fast_flux"].status == "skipped"
