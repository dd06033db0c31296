"""A few lost packets in a row change nothing in what the scan finds."""

from collections import Counter

import dns.edns
import dns.flags
import dns.message
import dns.rcode
import pytest

from demo.practice import PracticeDomain, addresses
from scans.probes.dns import wire
from scans.probes.dns.lookup import ipv6_works
from tests.support.dns_facts import codes, judge

FIRST = addresses.NAME_SERVERS[0]


@pytest.fixture
def lose(meddle):
    """Drops a server's first replies to the questions of some types. Gives the number of replies of each type."""

    def install(address, **losses):
        seen = Counter()

        def alter(packet):
            kind = dns.message.from_wire(packet).question[0].rdtype.name
            seen[kind] += 1
            return [packet] if seen[kind] > losses.get(kind, 0) else []

        meddle(address, alter)
        return seen

    return install


def test_the_resolver_is_asked_again(scan, lose):
    seen = lose(addresses.RESOLVER, CAA=3)
    assert scan(PracticeDomain("shop.test")).records["CAA"].status == "nodata"
    assert seen["CAA"] > 3


def test_name_servers_are_asked_again(scan, lose):
    seen = lose(FIRST, SOA=3, TXT=2)
    facts = scan(PracticeDomain("shop.test"))
    check = next(each for each in facts.servers if each.address == FIRST)
    assert (check.status, check.software) == ("ok", "9.18.24")
    assert codes(judge("dns_delegation", facts)) == set()
    assert seen["SOA"] > 3


def test_the_parent_is_asked_again(scan, lose, practice):
    practice.lose_ipv6("route")  # which leaves the parent one address
    seen = lose(addresses.PARENT, NS=3)
    assert scan(PracticeDomain("shop.test")).delegation.status == "ok"
    assert seen["NS"] > 3


def test_our_ipv6_is_tried_again(practice_context, lose):
    seen = lose(addresses.PARENT_V6, SOA=2)
    assert ipv6_works(practice_context, "shop.test")
    assert seen["SOA"] > 2


def test_a_rejection_by_the_resolver_is_confirmed_despite_a_loss(scan, meddle):
    rejections = []

    def reject(packet):
        message = dns.message.from_wire(packet)
        if message.question[0].rdtype != wire.CAA or message.flags & dns.flags.CD:
            return [packet]
        message.use_edns(options=[dns.edns.EDEOption(dns.edns.EDECode.DNSSEC_BOGUS)])
        message.set_rcode(dns.rcode.SERVFAIL)
        rejections.append(message)
        return [] if len(rejections) == 2 else [message.to_wire()]

    meddle(addresses.RESOLVER, reject)
    assert scan(PracticeDomain("shop.test", dnssec="signed")).dnssec.status == "bogus"


def test_a_dead_domains_servers_are_asked_while_the_resolver_is_waited_for(scan, practice):
    domain = PracticeDomain("shop.test", dns_faults={"@ NS": "timeout", "@ A": "timeout"})
    assert scan(domain).status == "unreachable"
    asked = [(each.address, each.type) for each in practice.queries if each.name == "shop.test"]
    assert (addresses.RESOLVER, "A") in asked[asked.index((FIRST, "SOA")) :]
    assert asked.count((FIRST, "SOA")) == 1
