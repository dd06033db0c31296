"""Our own failures raise Outage, and are never recorded against a domain."""

from dataclasses import replace

import dns.message
import dns.rcode
import pytest

from demo.practice import PracticeDomain, addresses
from scans.probes.connector import Outage
from scans.probes.dns import resolver
from scans.probes.dns.lookup import check_recursion, check_resolver, check_uplink, lookup_hosts, system_resolvers
from scans.probes.dns.probe import probe_dns
from tests.scans.probes.dns.conftest import targets
from tests.support.probes import MemoryGate

SHOP = PracticeDomain("shop.test")


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(resolver, "_CONTROL", 1.5)
    monkeypatch.setattr("scans.probes.dns.client._CONTROL_WAIT", 0.5)


def close_port(practice, *closed):
    for address in closed:
        practice.address_map[address, 53] = practice.address_map[addresses.CLOSED, 53]


def cut_uplink(practice):
    close_port(practice, *{address for address, _ in practice.address_map} - {addresses.RESOLVER})


def failing(packet, rcode=dns.rcode.SERVFAIL):
    message = dns.message.from_wire(packet)
    message.answer.clear()
    message.set_rcode(rcode)
    return [message.to_wire()]


@pytest.mark.parametrize(
    ("address", "fault"),
    [(addresses.CLOSED, "does not answer"), (addresses.SILENT, "does not answer"), ("192.0.2.21", "refuses")],
)
def test_a_resolver_that_does_not_work(scan, practice_context, hasty, address, fault):
    context = replace(practice_context, resolvers=[(address, 53)])
    for attempt in (
        lambda: check_resolver(context.connector, context.resolvers),
        lambda: lookup_hosts(context, ["shop.test"]),
        lambda: scan(SHOP, context=context),
    ):
        with pytest.raises(Outage, match=f"{address}.* {fault}"):
            attempt()


def test_no_resolver_at_all(practice):
    with pytest.raises(Outage, match="ZONEWATCH_RESOLVERS"):
        check_resolver(practice.connector(), [])


@pytest.mark.parametrize("address", [addresses.CLOSED, addresses.SILENT, addresses.LAME_NAME_SERVER])
def test_the_next_resolver_takes_over(scan, practice, practice_context, address):
    context = replace(practice_context, resolvers=[(address, 53), *practice.resolvers])
    facts = scan(SHOP, context=context)
    assert facts.status == "ok"
    assert all(answer.known for answer in facts.records.values())
    assert not any(query.address == address and query.type == "MX" for query in practice.queries)


@pytest.mark.parametrize("afterwards", [lambda packet: [], failing], ids=["silent", "failing"])
def test_a_resolver_that_dies_in_the_middle(scan, practice, meddle, hasty, afterwards):
    meddle(addresses.RESOLVER, lambda packet: [packet] if len(practice.queries) < 30 else afterwards(packet))
    with pytest.raises(Outage, match="resolver"):
        scan(*(PracticeDomain(f"shop{n}.test") for n in range(4)))


def test_a_resolver_that_has_only_its_cache(scan, meddle):
    meddle(addresses.RESOLVER, lambda packet: failing(packet) if b"shop" in packet or b"check" in packet else [packet])
    with pytest.raises(Outage, match="cannot reach the name servers"):
        scan(SHOP)


def test_a_dead_top_level_domain_is_no_outage(scan, meddle):
    def alter(packet):
        asked = dns.message.from_wire(packet).question[0].name
        return failing(packet) if b"example" in asked.labels else [packet]

    meddle(addresses.RESOLVER, alter)
    assert scan(PracticeDomain("shop.example")).status == "unreachable"


def test_a_passing_failure_is_not_recorded(scan, meddle):
    healthy = []

    def alter(packet):
        if b"zonewatch-check" in packet:
            healthy.append(True)
        return [packet] if healthy or b"shop" not in packet else failing(packet)

    meddle(addresses.RESOLVER, alter)
    assert scan(SHOP).status == "ok"


def test_a_resolver_that_answers_only_from_its_cache(practice, practice_context, meddle):
    check_recursion(practice_context, "shop.test")
    meddle(addresses.RESOLVER, lambda packet: failing(packet) if b"zonewatch-check" in packet else [packet])
    with pytest.raises(Outage, match="resolver"):
        check_recursion(practice_context, "shop.test")


def test_a_dead_uplink(scan, practice, practice_context):
    cut_uplink(practice)
    check_resolver(practice_context.connector, practice.resolvers)
    with pytest.raises(Outage, match="not the internet"):
        check_uplink(practice_context, "shop.test")
    with pytest.raises(Outage, match="not the internet"):
        scan(SHOP)


def test_a_dead_uplink_is_noticed_before_the_parents_line_is_served(practice, practice_context, meddle, monkeypatch):
    monkeypatch.setattr(resolver, "_CONTROL", 12)  # the resolver works, but has a long line on a busy machine
    asked = []
    cut_uplink(practice)
    practice.address_map[addresses.PARENT, 53] = practice.address_map[addresses.RESOLVER, 53]
    meddle(addresses.PARENT, lambda packet: asked.append(packet) or [])
    context = replace(practice_context, gate=MemoryGate(2))
    with pytest.raises(Outage, match="not the internet"):
        probe_dns(context, targets(*(f"shop{n}.test" for n in range(100))))
    assert 0 < len(asked) < 100


def test_a_parent_that_shuts_us_out_is_no_outage(scan, practice):
    close_port(practice, addresses.NAME_SERVERS[4])
    parent = PracticeDomain("shop.test", name_servers={"ns.shop.test": [addresses.NAME_SERVERS[4]]})
    facts = scan(parent, name="www.shop.test")
    assert (facts.status, facts.delegation.status) == ("ok", "unknown")


def test_a_working_uplink_is_remembered(practice, practice_context, monkeypatch):
    monkeypatch.setattr("scans.probes.dns.lookup._UPLINK_MEMORY", 600)
    check_uplink(practice_context, "a.test")
    assert addresses.PARENT in {query.address for query in practice.queries}
    cut_uplink(practice)
    check_uplink(practice_context, "b.test")
    monkeypatch.setattr("scans.probes.dns.lookup._UPLINK_MEMORY", 0)
    with pytest.raises(Outage):
        check_uplink(practice_context, "b.test")


def test_system_resolvers(tmp_path):
    path = tmp_path / "resolv.conf"
    assert system_resolvers(path) == []
    path.write_text(
        "#nameserver 192.0.2.9\nsearch a\nnameserver 192.0.2.1# ours\nnameserver x\nnameserver\t2001:DB8::1\n"
    )
    assert system_resolvers(path) == [("192.0.2.1", 53), ("2001:db8::1", 53)]
