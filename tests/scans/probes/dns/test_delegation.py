"""What the probe asks other people's servers, and how politely."""

import time
from collections import Counter
from dataclasses import replace

import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import pytest

from demo.practice import PracticeDomain, addresses
from scans.probes.contract import Done, Waiting
from scans.probes.dns.probe import probe_dns
from tests.scans.probes.dns.conftest import targets
from tests.support.dns_facts import codes, judge
from tests.support.probes import MemoryGate

FIRST, SECOND, THIRD = addresses.NAME_SERVERS[:3]


def statuses(facts):
    return {check.address: check.status for check in facts.servers}


class OptedOut:
    def __init__(self, *names):
        self.names = names

    def covers(self, protocol, host, address):
        return protocol == "dns" and (host in self.names or address in self.names)


@pytest.mark.parametrize(
    ("delegation", "status", "found"),
    [
        ("ok", "ok", set()),
        ("lame", "unreachable", {"dns.lame_server"}),
        ("half_lame", "ok", {"dns.lame_server"}),
        ("silent", "unreachable", {"dns.unreachable_server"}),
        ("mismatch", "ok", {"dns.ns_mismatch"}),
    ],
)
def test_kinds_of_delegation(scan, delegation, status, found):
    facts = scan(PracticeDomain("shop.test", delegation=delegation))
    assert (facts.status, codes(judge("dns_delegation", facts))) == (status, found)


@pytest.mark.parametrize("name", ["shop.test", "shop.co.test"])
def test_the_parent_and_each_server_are_asked(scan, name):
    facts = scan(PracticeDomain(name, name_servers={f"ns.{name}": [FIRST]}))
    assert (facts.delegation.parent, facts.delegation.glue) == (name[5:], {f"ns.{name}": (FIRST,)})
    [check] = facts.servers
    assert (check.status, check.servers, check.serial, check.software) == ("ok", (f"ns.{name}",), 2024010101, "9.18.24")


def test_glue_leads_to_the_servers_of_a_domain_that_does_not_resolve(scan):
    facts = scan(PracticeDomain("shop.test", delegation="lame", name_servers={"ns.shop.test": [FIRST]}))
    assert statuses(facts) == {FIRST: "lame"}


def test_a_name_that_is_not_a_zone(scan):
    records = ["a.b A 198.51.100.2", '_dmarc TXT "v=DMARC1; p=reject"']
    facts = scan(PracticeDomain("shop.test", dnssec="signed", records=records), name="a.b.shop.test")
    assert (facts.status, facts.delegation.parent, facts.delegation.status) == ("ok", "shop.test", "not_delegated")
    assert (facts.dnssec.status, facts.servers) == ("secure", ())
    assert (facts.dmarc_inherited, facts.dmarc.values) == (True, ("v=DMARC1; p=reject",))


def test_a_name_under_a_dead_zone_is_no_outage(scan):
    assert scan(PracticeDomain("shop.test", delegation="lame"), name="a.shop.test").status == "unreachable"


def test_shared_things_are_asked_once(scan, practice, patient_context):
    scan(*(PracticeDomain(f"shop{n}.test") for n in range(4)), context=patient_context)
    assert max(Counter((query.address, query.name, query.type) for query in practice.queries).values()) == 1


def test_the_version_is_remembered_for_the_cycle(scan, practice):
    scan(PracticeDomain("a.test"))
    practice.clear_logs()
    assert scan(PracticeDomain("b.test")).servers[0].software == "9.18.24"
    assert not any(query.name == "version.bind" for query in practice.queries)


def test_nothing_is_sent_to_a_forbidden_address(scan, practice):
    facts = scan(
        PracticeDomain("shop.test", name_servers={"a.shop.test": [FIRST], "b.shop.test": [addresses.FORBIDDEN]})
    )
    assert statuses(facts) == {FIRST: "ok", addresses.FORBIDDEN: "not_scanned"}
    assert [(refusal.kind, refusal.host) for refusal in facts.refusals] == [("forbidden_address", "b.shop.test")]
    assert addresses.FORBIDDEN not in {query.address for query in practice.queries}


@pytest.mark.parametrize("how", ["no route", "a route to nowhere"])
def test_lacking_ipv6_blames_nobody(scan, practice, practice_context, how):
    for address in (addresses.PARENT_V6, addresses.NAME_SERVER_V6):
        practice.address_map[address, 53] = practice.address_map[addresses.CLOSED, 53]
    context = replace(practice_context, connector=practice.connector(ipv6=how != "no route"))
    facts = scan(PracticeDomain("shop.test"), context=context)
    assert statuses(facts)[addresses.NAME_SERVER_V6] == "not_scanned"
    assert [refusal.kind for refusal in facts.refusals] == ["no_route"]


def test_a_dead_ipv6_server_is_noticed_when_ours_works(scan, practice):
    practice.address_map[addresses.NAME_SERVER_V6, 53] = practice.address_map[addresses.CLOSED, 53]
    assert statuses(scan(PracticeDomain("shop.test")))[addresses.NAME_SERVER_V6] == "no_reply"


def test_an_opted_out_domain_gets_only_resolver_lookups(scan, practice, practice_context):
    context = replace(practice_context, connector=practice.connector(opt_outs=OptedOut("shop.test")))
    facts = scan(PracticeDomain("shop.test", dnssec="signed"), context=context)
    assert (facts.status, facts.dnssec.status, facts.refusals[0].kind) == ("ok", "secure", "opted_out")
    assert {query.address for query in practice.queries} == {addresses.RESOLVER}


def test_an_opted_out_server_is_left_alone(scan, practice, practice_context):
    context = replace(practice_context, connector=practice.connector(opt_outs=OptedOut(FIRST)))
    assert statuses(scan(PracticeDomain("shop.test"), context=context))[FIRST] == "not_scanned"
    assert FIRST not in {query.address for query in practice.queries}


class RecordingGate(MemoryGate):
    def __init__(self, address_rate):
        super().__init__(address_rate)
        self.given, self.farthest = [], 0

    def reserve(self, requests):
        times = super().reserve(requests)
        self.given += [(address, at) for address, each in times.items() for at in each]
        self.farthest = max(self.farthest, *(each[-1] - each[0] for each in times.values()))
        return times


def test_every_direct_query_waits_for_its_own_turn(scan, practice, patient_context):
    gate, offset = RecordingGate(10), time.time() - time.monotonic()
    domains = [PracticeDomain(f"shop{n}.test", name_servers={"ns.hosting.test": [FIRST]}) for n in range(12)]
    scan(*domains, context=replace(patient_context, gate=gate))
    sent = sorted((query.address, query.at) for query in practice.queries if query.address != addresses.RESOLVER)
    assert len(sent) == len(gate.given) >= 37
    for (address, at), (reserved_for, turn) in zip(sent, sorted(gate.given), strict=True):
        assert address == reserved_for
        assert at >= turn + offset - 0.01
    assert gate.farthest <= 1


def test_a_busy_server_holds_up_only_its_own_domains(practice, practice_context):
    practice.add(PracticeDomain("busy.test", name_servers={"ns.busy.test": [THIRD]}), PracticeDomain("free.test"))
    practice_context.gate.free_at[THIRD] = time.monotonic() + 3600
    answers = iter([True, False])
    context = replace(practice_context, checkpoint=lambda: next(answers))
    assert [type(each) for each in probe_dns(context, targets("busy.test", "free.test"))] == [Waiting, Done]
    assert THIRD not in {query.address for query in practice.queries}


def without_authority(packet):
    message = dns.message.from_wire(packet)
    message.flags &= ~dns.flags.AA
    return [message.to_wire()]


@pytest.mark.parametrize(
    ("alter", "status"),
    [
        (without_authority, "lame"),
        (lambda packet: [packet[:-3]], "lame"),
        (lambda packet: [packet[:2] + b"\x80\x01" + bytes(8)], "lame"),
        (lambda packet: [bytes([packet[0] ^ 1]) + packet[1:]], "no_reply"),
        (lambda packet: [packet.replace(b"shop", b"ship")], "no_reply"),
        (lambda packet: [packet[:2] + bytes([packet[2] | 2]) + packet[3:]], "no_reply"),
        (lambda packet: [b"", b"junk", packet[:12], packet.replace(b"shop", b"SHOP")], "ok"),
    ],
    ids=["cached", "cut short", "no question", "wrong id", "wrong question", "truncated without TCP", "junk first"],
)
def test_odd_replies(scan, meddle, alter, status):
    meddle(FIRST, alter)
    found = statuses(scan(PracticeDomain("shop.test")))
    assert (found[FIRST], found[SECOND]) == (status, "ok")


@pytest.mark.parametrize("rcode", ["NOERROR", "NXDOMAIN", "REFUSED", "SERVFAIL", "NOTIMP"])
def test_a_server_with_authority_and_no_soa_is_not_lame(scan, meddle, rcode):
    def without_soa(packet):
        message = dns.message.from_wire(packet)
        if message.question[0].rdtype == dns.rdatatype.SOA:
            message.answer.clear()
            message.set_rcode(dns.rcode.from_text(rcode))
        return [message.to_wire()]

    meddle(FIRST, without_soa)
    assert codes(judge("dns_delegation", scan(PracticeDomain("shop.test")))) == {"dns.no_soa"}


def test_a_name_server_in_a_dead_domain(scan):
    servers = {"ns1.hosting.test": [FIRST], "ns.lapsed.test": [SECOND]}
    facts = scan(PracticeDomain("shop.test", name_servers=servers), PracticeDomain("lapsed.test", delegation="lame"))
    assert (facts.status, codes(judge("dns_delegation", facts))) == ("ok", {"dns.unreachable_server"})


def test_a_reply_from_another_source_is_ignored(scan, meddle):
    meddle(FIRST, lambda packet: [packet], from_another_port=True)
    assert statuses(scan(PracticeDomain("shop.test")))[FIRST] == "no_reply"


def test_a_long_list_of_servers_comes_over_tcp(scan, practice):
    servers = {f"{letter * 60}.hosting.test": [FIRST] for letter in "abcdefgh"}
    facts = scan(PracticeDomain("shop.test", name_servers=servers))
    assert {check.servers for check in facts.servers} == {tuple(servers)}
    assert any(query.tcp and query.address == FIRST for query in practice.queries)
