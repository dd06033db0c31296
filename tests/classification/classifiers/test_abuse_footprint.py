from scans.probes.dns.facts import AddressOrigin, HostAddresses
from tests.classification.classifiers.sample_pages import labels, rescan, subject
from tests.support.dns_facts import TIMEOUT, dns_facts, host


def test_servers_are_named_by_operator_and_network():
    hosts = {"shop.test": host("192.0.2.1", "2001:db8::1"), "www.shop.test": host("198.51.100.1")}
    dns = dns_facts(mail=("mx1.mail.test",), hosts=hosts, origins={"198.51.100.1": AddressOrigin(64500)})
    assert labels(subject(), dns)["abuse.footprint"] == {
        "ns": ["dns.test"],
        "mx": ["mail.test"],
        "web": ["192.0.0.0/16", "2001:0db8::/32", "AS64500"],
    }


def test_what_timed_out_keeps_its_earlier_value():
    before = labels(subject(), dns_facts(hosts={"shop.test": host("192.0.2.1")}))
    for dns in (
        dns_facts(hosts={"shop.test": HostAddresses(TIMEOUT, TIMEOUT)}),
        dns_facts(status="unreachable", ns=()),
    ):
        assert rescan(before, subject(), dns)["abuse.footprint"] == before["abuse.footprint"]
