from scans.probes.dns.facts import Answer, HostAddresses
from tests.support.dns_facts import TIMEOUT, codes, dns_facts, host, judge

LOOP = Answer("cname_loop")


def test_a_loop_at_any_scanned_name():
    assert codes(judge("dns_aliases", dns_facts(hosts={"mx.shop.test": HostAddresses(LOOP, LOOP)}))) == {
        "dns.cname_loop"
    }
    assert "_dmarc.shop.test" in judge("dns_aliases", dns_facts(dmarc=LOOP)).findings[0].message


def test_a_chain_that_ends_is_fine():
    www = host("192.0.2.1", aliases=("a.test", "b.test"))
    assert codes(judge("dns_aliases", dns_facts(hosts={"www.shop.test": www}))) == set()


def test_a_timeout_settles_nothing():
    assert judge("dns_aliases", dns_facts(hosts={"www.shop.test": HostAddresses(TIMEOUT, TIMEOUT)})).status == "skipped"
