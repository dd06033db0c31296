import pytest

from scans.probes.dns.facts import HostAddresses, ServerCheck
from tests.support.dns_facts import TIMEOUT, dns_facts, host, judge, ok

DUAL, OLD = host("192.0.2.1", "2001:db8::1"), host("192.0.2.1")
HOSTS = {"shop.test": DUAL, "www.shop.test": DUAL, "ns1.dns.test": DUAL, "ns2.dns.test": OLD, "mx.test": DUAL}


def readiness(changed, **options):
    return judge("ipv6", dns_facts(hosts=HOSTS | changed, **options))


def test_a_service_that_the_domain_lacks_does_not_count():
    assert readiness({"www.shop.test": host()}).labels == {"ipv6.ready": True, "ipv6.dns": True, "ipv6.web": True}


@pytest.mark.parametrize("lagging", [OLD, *map(host, ["::ffff:192.0.2.1", "64:ff9b::c000:201", "fd00::1", "fec0::1"])])
@pytest.mark.parametrize(("name", "service"), [("www.shop.test", "web"), ("ns1.dns.test", "dns"), ("mx.test", "mail")])
def test_each_service_counts(name, service, lagging):
    labels = readiness({name: lagging}, mail=["mx.test"]).labels
    assert {name for name, value in labels.items() if not value} == {"ipv6.ready", f"ipv6.{service}"}


@pytest.mark.parametrize(("status", "ready"), [("not_scanned", True), ("no_reply", False)])
def test_only_a_real_failure_counts_against_a_name_server(status, ready):
    assert readiness({}, servers=(ServerCheck("ns1.dns.test", "2001:db8::1", status),)).labels["ipv6.dns"] is ready


@pytest.mark.parametrize(("forbidden", "ready"), [((), True), (("fd00::1",), False)])
def test_a_private_address_counts_only_in_a_network_that_may_be_scanned(forbidden, ready):
    labels = readiness(dict.fromkeys(HOSTS, host("fd00::1")), mail=["mx.test"], forbidden_ipv6=forbidden).labels
    assert list(labels.values()) == [ready] * 4


def test_a_timeout_is_not_a_no():
    assert readiness({"shop.test": HostAddresses(ok("192.0.2.1"), TIMEOUT)}).status == "skipped"
