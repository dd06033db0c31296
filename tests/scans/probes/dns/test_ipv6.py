"""A failure over IPv6 counts only if our own IPv6 is shown to work after it."""

import pytest

from demo.practice import PracticeDomain, addresses, zones
from scans.probes.connector import Refused
from scans.probes.dns.lookup import ipv6_works
from scans.probes.dns.probe import probe_dns
from tests.scans.probes.dns.conftest import targets
from tests.support.dns_facts import codes, judge

DEAD_V6 = "2001:db8::dead"
LOSSES = pytest.mark.parametrize("what", ["route", "packets"])


@pytest.fixture
def parents_without_ipv6(monkeypatch):
    monkeypatch.setitem(zones._PARENT_SERVER, "ns.nic.test", (addresses.PARENT,))


@pytest.fixture(params=["parents with IPv6", "parents without"])
def any_parents(request):
    if request.param == "parents without":
        request.getfixturevalue("parents_without_ipv6")


def connect(context, address):
    context.connector.open("web", "shop.test", address, 80, 0).close()


@LOSSES
def test_ipv6_lost_in_the_middle_of_a_batch(practice, practice_context, meddle, any_parents, what):
    names = [f"shop{n}.test" for n in range(6)]
    practice.add(*map(PracticeDomain, names))
    answered = []

    def lose_after_the_first_reply(packet):
        answered.append(packet)
        practice.lose_ipv6(what)
        return answered[:1] if len(answered) == 1 else []

    meddle(addresses.NAME_SERVER_V6, lose_after_the_first_reply)
    scanned = [outcome.facts["dns"] for outcome in probe_dns(practice_context, targets(*names))]
    assert answered
    for facts in scanned:
        assert codes(judge("dns_delegation", facts)) == set()
        assert [refusal.kind for refusal in facts.refusals] == ["no_route"]


def test_another_domains_server_shows_that_ours_works(scan, parents_without_ipv6):
    broken = PracticeDomain("broken.test", name_servers={"ns.broken.test": [addresses.NAME_SERVERS[0], DEAD_V6]})
    assert codes(judge("dns_delegation", scan(broken, PracticeDomain("shop.test")))) == {"dns.unreachable_server"}


def test_a_domain_with_only_ipv6_is_not_unresolvable_while_ours_is_down(scan, practice):
    servers = {"ns.shop.test": [addresses.NAME_SERVER_V6]}
    domain = PracticeDomain("shop.test", name_servers=servers, dns_faults={"@ NS": "servfail", "@ A": "servfail"})
    assert codes(judge("dns_status", scan(domain))) == {"dns.unresolvable"}
    practice.lose_ipv6("route")
    assert judge("dns_status", scan(domain)).status == "skipped"


def test_a_dead_server_is_told_from_our_own_loss(practice, practice_context, any_parents):
    connect(practice_context, addresses.WEB_V6)
    with pytest.raises(ConnectionRefusedError):
        connect(practice_context, DEAD_V6)
    assert ipv6_works(practice_context, "shop.test")

    practice.lose_ipv6()
    with pytest.raises(TimeoutError):
        connect(practice_context, addresses.WEB_V6)
    assert not ipv6_works(practice_context, "shop.test")

    practice.restore_ipv6()
    connect(practice_context, addresses.WEB_V6)
    assert ipv6_works(practice_context, "shop.test")


def test_a_route_alone_does_not_show_that_ipv6_works(practice_context, parents_without_ipv6):
    assert not ipv6_works(practice_context, "shop.test")


def test_a_route_that_goes_after_the_vetting_is_a_refusal(practice, practice_context, monkeypatch):
    connector = practice_context.connector
    vet = connector.vet

    def vet_and_lose_the_route(*place):
        vet(*place)
        practice.lose_ipv6("route")
        return connector.locate(addresses.WEB_V6, 80)

    monkeypatch.setattr(connector, "vet", vet_and_lose_the_route)
    with pytest.raises(Refused) as refused:
        connect(practice_context, addresses.WEB_V6)
    assert refused.value.refusal.kind == "no_route"
