"""The tests of name servers, TLS versions and IPv6, on real servers."""

import hashlib
import ssl
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import dns.message
import dns.rcode
import pytest
from OpenSSL import SSL

from demo.practice import PracticeDomain, PracticeMail, addresses, authority, network
from scans.probes.smtp.digests import public_key_info
from scans.probes.standards import tls_versions
from scans.probes.tls import shake_hands
from tests.scans.probes.standards.scanning import scan, scan_all, scan_targets, targets_for
from tests.support.firewall import closed_ports

ODD_SERVER = "192.0.2.99"
DEAD_V6 = "2001:db8::dead"
DUAL = (addresses.WEB, addresses.WEB_V6)


def test_a_healthy_domain_gets_no_finding_and_shared_servers_are_tested_once(practice, practice_context):
    mail = [PracticeMail("mx.d0.test", [addresses.MAIL_SERVERS[0], addresses.MAIL_V6])]
    rpt = ['_smtp._tls TXT "v=TLSRPTv1; rua=mailto:tls@a.test"']
    domains = [PracticeDomain(f"d{n}.test", DUAL, records=rpt, mail=mail, dnssec="signed") for n in range(6)]
    found = scan_all(practice, practice_context, *domains[:3])
    practice.add(*domains[3:])
    found |= scan_targets(practice_context, targets_for(practice_context, [each.name for each in domains[3:]]))
    for each in found.values():
        assert not each.codes
        assert each.labels == {
            **dict.fromkeys(("dns.tcp", "dns.edns", "mail.tls_rpt", "ipv6.web_reachable", "ipv6.mail_reachable"), True),
            "dns.denial": "nsec",
            "mail.mx_dnssec": "full",
            "tls.oldest_version": "TLSv1.2",
            "web.security_txt": "absent",
            "web.dane": "absent",
        }
    made = Counter((each.address, each.port) for each in practice.connections)
    assert made.pop((addresses.WEB, 443)) == 6 + 2 * 2  # one for each site's requests, and two for each of two names
    assert set(made.values()) == {1} and len(made) == 6
    direct = [each for each in practice.queries if each.address != addresses.RESOLVER]
    assert not [each for each in direct if each.recursion_desired or each.type in ("AXFR", "IXFR")]


def odd_server(practice, edns="ok", tcp=True):
    def answer(packet, address):
        query = dns.message.from_wire(packet)
        if query.edns < 0 or edns == "ok":
            return practice._dns.reply(packet, address)
        query.use_edns(False)
        if edns == "ignored":
            return practice._dns.reply(query.to_wire(), address)
        refusal = dns.message.make_response(query)
        refusal.set_rcode(dns.rcode.FORMERR)
        return refusal.to_wire() if edns == "rejected" else None

    practice._network.listen_on_both(ODD_SERVER, 53, practice._dns.serve_stream if tcp else lambda peer: None, answer)
    return PracticeDomain("a.test", name_servers={"ns.a.test": [ODD_SERVER]})


@pytest.mark.parametrize("edns", ["rejected", "ignored", "dropped"])
def test_broken_edns(practice, practice_context, edns):
    found = scan(practice, practice_context, odd_server(practice, edns))
    assert (found.facts.name_servers[0].edns, found.codes) == (edns, {"dns.broken_edns"})


def test_no_tcp_counts_only_while_our_own_tcp_gets_out(practice, practice_context, monkeypatch):
    domain = odd_server(practice, tcp=False)
    with monkeypatch.context() as patch:
        patch.setattr(practice._dns, "reply", lambda *_, **__: None)  # only TCP looks the method up anew
        patch.setattr("scans.probes.dns.transport.patience", lambda _: 0.2)
        practice.add(PracticeDomain("b.test"))
        assert (
            "dns.tcp" not in scan_targets(practice_context, targets_for(practice_context, ["b.test"]))["b.test"].labels
        )
    assert scan(practice, practice_context, domain).codes == {"dns.no_tcp"}


def test_nsec3_parameters_and_mail_hosts_in_unsigned_zones(practice, practice_context):
    mixed = [PracticeMail(), PracticeMail("mx.plain.test")]
    found = scan_all(
        practice,
        practice_context,
        PracticeDomain("a.test", dnssec="signed", denial="nsec3", records=["@ NSEC3PARAM 1 0 10 abcd"], mail=mixed),
        PracticeDomain("b.test", dnssec="signed", denial="nsec3", records=["@ NSEC3PARAM 1 0 0 -"]),
        PracticeDomain("plain.test", records=['_smtp._tls TXT "v=TLSRPTv1; rua=tls@plain.test"']),
    )
    assert [each.labels.get("dns.denial") for each in found.values()] == ["nsec3_iterated", "nsec3", None]
    assert found["a.test"].codes == {"dnssec.nsec3_iterations", "dnssec.nsec3_salt"}
    assert found["a.test"].labels["mail.mx_dnssec"] == "partial"
    assert (found["plain.test"].labels["mail.tls_rpt"], found["plain.test"].codes) == (False, {"mail.tls_rpt_invalid"})


def accept_from(monkeypatch, oldest):
    def context(protocol):
        made = ssl.SSLContext(protocol)
        made.set_ciphers("ALL:@SECLEVEL=0")
        made.minimum_version = oldest
        return made

    for module in (network, authority):
        monkeypatch.setattr(module, "ssl", SimpleNamespace(**vars(ssl) | {"SSLContext": context}))


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")
@pytest.mark.parametrize(("oldest", "is_retired"), [("TLSv1", True), ("TLSv1.1", True), ("TLSv1.3", False)])
def test_the_oldest_version_and_a_retired_one_only_by_own_name(
    practice, practice_context, monkeypatch, oldest, is_retired
):
    accept_from(monkeypatch, ssl.TLSVersion[oldest.replace(".", "_")])
    found = scan_all(practice, practice_context, *(PracticeDomain(f"d{n}.test") for n in range(3))).values()
    assert {each.labels["tls.oldest_version"] for each in found} == {oldest}
    assert all(each.codes == ({"tls.accepts_old_version"} if is_retired else set()) for each in found)
    assert sum(each.facts.oldest_tls.shared for each in found) == (0 if is_retired else 1)


def test_an_openssl_without_old_tls_cannot_tell(practice, practice_context, monkeypatch):
    def modern_only(newest):
        context = SSL.Context(SSL.TLS_CLIENT_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        context.set_max_proto_version(newest)
        return context

    monkeypatch.setattr(tls_versions, "client_context", modern_only)
    monkeypatch.setattr(tls_versions, "speaks_old_tls", tls_versions.speaks_old_tls.__wrapped__)
    assert "tls.oldest_version" not in scan(practice, practice_context, PracticeDomain("a.test")).labels


def test_tlsa_records_of_port_443(practice, practice_context):
    practice.add(PracticeDomain("a.test"))
    with practice_context.connector.open("web", "a.test", addresses.WEB, 443, 0) as stream:
        key = hashlib.sha256(public_key_info(shake_hands(stream, "a.test").chain[0])).hexdigest()
    found = scan_all(
        practice,
        practice_context,
        PracticeDomain("a.test", dnssec="signed", records=[f"_443._tcp TLSA 1 1 1 {key}"]),
        PracticeDomain("b.test", dnssec="signed", records=[f"_443._tcp TLSA 3 1 1 {'ab' * 32}"]),
    )
    outcomes = [(each.labels["web.dane"], each.codes) for each in found.values()]
    assert outcomes == [("valid", set()), ("ineffective", {"web.dane_mismatch"})]


def test_dead_ipv6_addresses(practice, practice_context):
    for port in (25, 80, 443):
        practice.address_map[DEAD_V6, port] = practice.address_map[addresses.CLOSED, port]
    found = scan_all(
        practice,
        practice_context,
        PracticeDomain("alive.test", DUAL, mail=[PracticeMail(addresses=[addresses.MAIL_V6])]),
        PracticeDomain("dead.test", [addresses.WEB, DEAD_V6], mail=[PracticeMail(addresses=[DEAD_V6])]),
        PracticeDomain("down.test", [addresses.CLOSED, DEAD_V6]),
        PracticeDomain("mapped.test", [addresses.WEB, f"::ffff:{addresses.WEB}"]),
    )
    assert [each.labels["ipv6.web_reachable"] for each in found.values()] == [True, False, False, False]
    assert [each.codes for each in found.values()] == [
        set(),
        {"ipv6.web_unreachable", "ipv6.mail_unreachable"},
        set(),
        set(),
    ]


@pytest.mark.parametrize("loss", ["route", "packets", "port 25"])
def test_the_loss_of_our_own_ipv6_blames_nobody(practice, practice_context, loss):
    context = replace(practice_context, connector=practice.connector(timeout=1))
    practice.add(PracticeDomain("a.test", DUAL, mail=[PracticeMail(addresses=[addresses.MAIL_V6])]))
    targets = targets_for(context, ["a.test"])
    if loss != "port 25":
        practice.lose_ipv6(loss)
    with closed_ports(practice, [25] if loss == "port 25" else []):
        found = scan_targets(context, targets)["a.test"]
    assert not found.codes and "ipv6.mail_reachable" not in found.labels
    assert found.labels.get("ipv6.web_reachable") is (True if loss == "port 25" else None)
