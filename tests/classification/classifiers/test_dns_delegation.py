import pytest

from scans.probes.dns.facts import Answer, Delegation, HostAddresses, ServerCheck
from tests.support.dns_facts import TIMEOUT, codes, dns_facts, judge, ok

BOTH = ("ns1.dns.test", "ns2.dns.test")
FIRST = ServerCheck(BOTH[0], "192.0.2.1", "ok", BOTH, 7)


@pytest.mark.parametrize(
    ("second", "found"),
    [
        (ServerCheck(BOTH[1], "192.0.2.2", "ok", BOTH, 7), set()),
        (ServerCheck(BOTH[1], "2001:db8::2", "not_scanned"), set()),
        (ServerCheck(BOTH[1], "192.0.2.2", "lame"), {"dns.lame_server"}),
        (ServerCheck(BOTH[1], "192.0.2.2", "no_soa"), {"dns.no_soa"}),
        (ServerCheck("ns3.dns.test", "192.0.2.3", "lame"), {"dns.unreachable_server"}),
        (ServerCheck(BOTH[1], "192.0.2.2", "no_reply"), {"dns.unreachable_server"}),
        (ServerCheck(BOTH[1], "192.0.2.2", "ok", BOTH[1:], 7), {"dns.ns_mismatch"}),
        (ServerCheck(BOTH[1], "192.0.2.2", "ok", BOTH, 6), {"dns.serial_mismatch"}),
    ],
)
def test_each_server_is_judged(second, found):
    assert codes(judge("dns_delegation", dns_facts(servers=(FIRST, second)))) == found


@pytest.mark.parametrize("status", ["nxdomain", "nodata", "servfail", "timeout", "cname_loop"])
@pytest.mark.parametrize("by_glue", [(), (ServerCheck(BOTH[1], "192.0.2.2", "ok", BOTH, 7),)])
def test_a_server_whose_name_does_not_resolve(status, by_glue):
    facts = dns_facts(servers=(FIRST, *by_glue), hosts={BOTH[1]: HostAddresses(Answer(status), Answer(status))})
    assert codes(judge("dns_delegation", facts)) == {"dns.unreachable_server"}


@pytest.mark.parametrize(
    "second", [HostAddresses(ok("192.0.2.2"), TIMEOUT), HostAddresses(Answer("refused"), Answer("refused"))]
)
def test_one_address_is_enough_and_our_resolvers_refusal_is_no_fault(second):
    assert codes(judge("dns_delegation", dns_facts(servers=(FIRST,), hosts={BOTH[1]: second}))) == set()


def test_the_resolver_speaks_for_servers_that_were_not_asked():
    [finding] = judge("dns_delegation", dns_facts(records={"NS": ok(BOTH[0], "ns9.dns.test")})).findings
    assert finding.message.startswith("Only the parent lists ns2.dns.test. Only the zone lists ns9.dns.test.")


@pytest.mark.parametrize(("said", "status"), [("unknown", "skipped"), ("not_delegated", "absent")])
def test_without_a_delegation(said, status):
    assert judge("dns_delegation", dns_facts(delegation=Delegation("test", said))).status == status
