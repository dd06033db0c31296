"""The classifiers that hold the `dns` scan's records against the standards."""

from dataclasses import replace

import dns.dnssec
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from scans.probes.dns.facts import Delegation, Dnssec, HostAddresses
from tests.support.dns_facts import NAME, TIMEOUT, codes, dns_facts, host, judge, ok

NS1, NS2 = "ns1.dns.test", "ns2.dns.test"


@pytest.mark.parametrize(
    ("records", "restricts", "is_invalid"),
    [
        ((), False, False),
        (('0 issue "letsencrypt.org"', '0 iodef "mailto:a@b.test"'), True, False),
        (('0 ISSUE "pki.goog; cansignhttpexchanges=yes"',), True, False),
        (('128 issuewild ";"', '0 issue ""'), True, False),
        (('0 iodef "mailto:a@b.test"', '0 future "x y"'), False, False),
        (('0 issue "https://letsencrypt.org"',), True, True),
        (('128 isue "letsencrypt.org"',), False, True),
    ],
)
def test_caa(records, restricts, is_invalid):
    result = judge("dns_caa", dns_facts(records={"CAA": ok(*records)}))
    assert (result.labels["dns.caa"], bool(codes(result))) == (restricts, is_invalid)


@pytest.mark.parametrize(("classifier", "kind"), [("dns_caa", "CAA"), ("dns_soa", "SOA"), ("dnssec_cds", "CDS")])
def test_a_failed_lookup_is_not_an_absent_record(classifier, kind):
    assert judge(classifier, dns_facts(records={kind: TIMEOUT})).status == "skipped"


@pytest.mark.parametrize(
    ("soa", "expected"),
    [
        ("ns.a.test dns.cloudflare.com 1 10000 2400 604800 1800", set()),
        ("ns.a.test awsdns-hostmaster.amazon.com 1 7200 900 1209600 86400", set()),
        ("ns.a.test root.localhost 2 604800 86400 2419200 86400", set()),
        ("ns.a.test me.a.test 1 86400 900 3600 300", {"dns.soa_timers"}),
        ("ns.a.test me.a.test 1 7200 900 1209600 604800", {"dns.soa_timers"}),
        ("ns.a.test me\\@a.test 1 7200 900 1209600 300", {"dns.soa_contact"}),
    ],
)
def test_soa(soa, expected):
    assert codes(judge("dns_soa", dns_facts(records={"SOA": ok(soa, ttl=604800)}))) == expected


@pytest.mark.parametrize(
    ("addresses", "level"),
    [
        (["192.0.2.1 198.51.100.1"], "single_server"),
        (["192.0.2.1 2001:db8::1", "192.0.2.1 2001:db8::1"], "single_server"),
        (["192.0.2.1 2001:db8::1", "192.0.2.2 2001:db8::2"], "single_network"),
        (["192.0.2.1 2001:db8::1", "192.0.2.2 2001:db8:1::2"], "diverse"),
        (["192.0.2.1", "198.51.100.1"], "diverse"),
        (["192.0.2.1", ""], None),
    ],
)
def test_redundancy(addresses, level):
    hosts = {name: host(*each.split()) for name, each in zip((NS1, NS2), addresses, strict=False)}
    result = judge("dns_redundancy", dns_facts(ns=tuple(hosts), hosts=hosts))
    assert result.labels.get("dns.redundancy") == level
    assert [each.code for each in result.findings] == ([] if level in (None, "diverse") else [f"dns.{level}"])


@pytest.mark.parametrize(
    ("in_zone", "expected"),
    [
        (host("192.0.2.1", "2001:db8::1"), set()),
        (host("192.0.2.2"), {"dns.glue_mismatch"}),
        (host(), {"dns.glue_mismatch"}),
        (host("192.0.2.1", aliases=("real.test",)), {"dns.ns_is_alias"}),
        (HostAddresses(TIMEOUT, ok()), set()),
    ],
)
def test_glue_and_aliases(in_zone, expected):
    facts = dns_facts(delegation=Delegation("test", "ok", (NS1,), {NS1: ("192.0.2.1",)}), hosts={NS1: in_zone})
    assert codes(judge("dns_server_names", facts)) == expected


def test_a_mail_server_that_is_an_alias():
    def judged(found):
        return judge("mail_mx_names", dns_facts(mail=["mx.a.test"], hosts={"mx.a.test": found}))

    assert codes(judged(host("192.0.2.1", aliases=("real.test",)))) == {"mail.mx_is_alias"}
    assert not codes(judged(host("192.0.2.1")))
    assert judged(HostAddresses(TIMEOUT, TIMEOUT)).status == "skipped"


OLD, NEW, STRAY = (
    dns.dnssec.make_dnskey(ec.derive_private_key(n, ec.SECP256R1()).public_key(), 13, flags=257) for n in (1, 2, 3)
)


def ds(key, digest="SHA256"):
    return dns.dnssec.make_ds(f"{NAME}.", key, digest, policy=dns.dnssec.allow_all_policy).to_text()


def signed(in_parent, cds=()):
    keys = ok(*(key.to_text(chunksize=0) for key in (OLD, NEW)))
    records = {"DS": ok(*in_parent), "CDS": ok(*cds, signatures=("CDS 13",)), "DNSKEY": keys}
    return dns_facts(records=records, dnssec=Dnssec("secure" if in_parent else "insecure"))


def test_sha1_counts_only_when_it_is_the_only_digest():
    assert codes(judge("dnssec_ds", signed([ds(OLD, "SHA1")]))) == {"dnssec.sha1_ds"}
    assert not codes(judge("dnssec_ds", signed([ds(OLD, "SHA1"), ds(OLD)])))


@pytest.mark.parametrize(
    ("in_parent", "cds", "state"),
    [
        ([ds(OLD)], [], "absent"),
        ([ds(OLD)], [ds(OLD), ds(OLD, "SHA1")], "followed"),
        ([], ["0 0 0 00"], "followed"),
        ([], [ds(OLD)], "first_ds"),
        ([ds(OLD)], [ds(NEW)], "rollover"),
        ([ds(OLD)], [ds(OLD), ds(STRAY)], "rollover"),
        ([ds(OLD)], ["0 0 0 00"], "delete"),
        ([ds(OLD)], [ds(STRAY)], "unusable"),
        ([ds(OLD)], ["0 0 0 00", ds(NEW)], "unusable"),
    ],
)
def test_cds(in_parent, cds, state):
    result = judge("dnssec_cds", signed(in_parent, cds))
    expected = {"absent": set(), "followed": set(), "unusable": {"dnssec.cds_unusable"}}
    assert (result.labels["dns.cds"], codes(result)) == (state, expected.get(state, {"dnssec.cds_not_followed"}))


def test_a_cds_record_in_a_bogus_zone_must_not_be_followed():
    facts = replace(signed([ds(OLD)], [ds(NEW)]), dnssec=Dnssec("bogus"))
    assert judge("dnssec_cds", facts).labels == {"dns.cds": "unusable"}
