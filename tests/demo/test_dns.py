import dns.dnssec
import dns.exception
import dns.message
import dns.query
import pytest
from dns.flags import AA, AD, CD, TC
from dns.rcode import Rcode

from demo.practice import PracticeDomain, PracticeMail, addresses


def ask(zone, name, kind, server=addresses.RESOLVER, flags=0, send=dns.query.udp, timeout=10, rdclass="IN"):
    query = dns.message.make_query(name, kind, rdclass, want_dnssec=True)
    query.flags |= flags
    host, port = zone.address_map[server, 53]
    return send(query, host, port=port, timeout=timeout)


def values(section):
    return [str(value) for rrset in section if rrset.rdtype.name != "RRSIG" for value in rrset]


def test_the_resolver_follows_aliases_and_tells_absent_names_from_absent_types(practice):
    practice.add(
        PracticeDomain("a.test", records=["www CNAME x.b.example.", "loop CNAME loop"], mail=[PracticeMail()]),
        PracticeDomain("b.example", records=["* A 198.51.100.2"]),
    )
    assert values(ask(practice, "www.a.test", "A").answer) == ["x.b.example.", "198.51.100.2"]
    assert values(ask(practice, "a.test", "MX").answer) == ["10 mail.a.test."]
    assert values(ask(practice, "mail.a.test", "A").answer) == [addresses.MAIL_SERVERS[0]]
    assert ask(practice, "a.test", "TXT").rcode() == Rcode.NOERROR
    assert ask(practice, "gone.a.test", "A").rcode() == ask(practice, "c.test", "NS").rcode() == Rcode.NXDOMAIN
    assert ask(practice, "loop.a.test", "A").rcode() == Rcode.SERVFAIL
    assert values(ask(practice, ".", "NS").answer) == values(ask(practice, "test", "NS").answer) == ["ns.nic.test."]
    assert values(ask(practice, "ns.nic.test", "A").answer) == [addresses.PARENT]


def test_the_parent_refers_with_glue_and_the_child_has_authority(practice):
    server = addresses.NAME_SERVERS[0]
    practice.add(PracticeDomain("a.test", name_servers={"ns.a.test": [server]}, delegation="mismatch"))
    referral = ask(practice, "a.test", "NS", addresses.PARENT)
    assert not referral.flags & AA
    assert (values(referral.authority)[0], values(referral.additional)) == ("ns.a.test.", [server])
    own = ask(practice, "a.test", "NS", server)
    assert own.flags & AA
    assert values(own.answer) == ["ns.a.test.", "ns3.hosting.test."]
    assert values(ask(practice, "version.bind", "TXT", server, rdclass="CH").answer) == ['"9.18.24"']
    practice.add(PracticeDomain("a.test", delegation="lame"))
    assert ask(practice, "a.test", "NS", server).rcode() == Rcode.REFUSED
    assert ask(practice, "a.test", "NS").rcode() == Rcode.SERVFAIL


@pytest.mark.parametrize(
    ("kind", "verifies", "ds_matches"),
    [
        ("signed", True, True),
        ("expiring", True, True),
        ("sha1", True, True),
        ("expired", False, True),
        ("forged", False, True),
        ("wrong_ds", True, False),
    ],
)
def test_signatures_are_real(practice, kind, verifies, ds_matches):
    practice.add(PracticeDomain("a.test", dnssec=kind))
    keys, signatures = ask(practice, "a.test", "DNSKEY", flags=CD).answer
    try:
        dns.dnssec.validate(keys, signatures, {keys.name: keys}, policy=dns.dnssec.allow_all_policy)
        verified = True
    except dns.dnssec.ValidationFailure:
        verified = False
    assert verified == verifies
    assert (dns.dnssec.make_ds(keys.name, keys[0], "SHA256") in ask(practice, "a.test", "DS").answer[0]) == ds_matches
    checked = ask(practice, "a.test", "A")
    assert checked.flags & AD if verifies and ds_matches else checked.rcode() == Rcode.SERVFAIL


def test_a_large_answer_needs_tcp(practice):
    practice.add(PracticeDomain("a.test", records=[f'@ TXT "{n}{"x" * 200}"' for n in range(20)]))
    assert ask(practice, "a.test", "TXT").flags & TC
    assert len(values(ask(practice, "a.test", "TXT", send=dns.query.tcp).answer)) == 20
    assert [query.tcp for query in practice.queries] == [False, True]


def test_the_resolver_fails_on_demand(practice):
    practice.add(PracticeDomain("a.test", dns_faults={"www A": "servfail", "@ MX": "malformed"}))
    assert ask(practice, "www.a.test", "A").rcode() == Rcode.SERVFAIL
    with pytest.raises(dns.exception.FormError):
        ask(practice, "a.test", "MX")
    practice.stop_resolver()
    with pytest.raises(dns.exception.Timeout):
        ask(practice, "a.test", "A", timeout=0.2)
    practice.start_resolver()
    assert values(ask(practice, "a.test", "A").answer) == [addresses.WEB]


def test_a_bad_record_is_refused_when_it_is_declared(practice):
    with pytest.raises(ValueError, match=r"a\.test has a bad record"):
        practice.add(PracticeDomain("a.test", records=["@ A nonsense"]))
