"""Our validator against dnspython's signer."""

import dns.dnssec
import dns.message
import dns.name
import dns.rdata
import dns.rrset
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from hypothesis import given
from hypothesis import strategies as st

from crawlerproject.practice import PracticeDomain
from scans.probes.dns import dnssec, keys, wire
from scans.probes.dns.answers import Found, RRset, nothing
from scans.probes.dns.facts import Answer
from scans.probes.dns.rdata import Signature

ZONE, NOW = "shop.test.", 1_900_000_000
POLICY = dns.dnssec.allow_all_policy
ADDRESSES = dns.rrset.from_text(ZONE, 300, "IN", "A", "192.0.2.9", "192.0.2.1")


class Key:
    def __init__(self, algorithm="ECDSAP256SHA256", private=None, flags=257):
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        self.public = dns.dnssec.make_dnskey(self.private.public_key(), algorithm, flags)

    def sign(self, rrset, start=-1000, end=1000):
        signer = dns.name.from_text(ZONE)
        made = dns.dnssec.sign(rrset, self.private, signer, self.public, NOW + start, NOW + end, policy=POLICY)
        return Signature.parse(made.to_wire())


def ours(rrset, *signatures):
    return RRset(rrset.name.to_digestable(), rrset.rdtype, sorted(r.to_digestable() for r in rrset), list(signatures))


def validate(key, *rrsets, others=(), digest="SHA256", key_signer=None, ds=None):
    ds = ds or dns.dnssec.make_ds(ZONE, key.public, digest, policy=POLICY)
    key_set = dns.rrset.from_rdata(ZONE, 300, key.public, *(other.public for other in others))
    signed = Answer("ok", signatures=("present",))
    found = (
        Found(signed, ours(dns.rrset.from_rdata(ZONE, 300, ds))),
        Found(signed, ours(key_set, (key_signer or key).sign(key_set))),
    )
    return dnssec.validate("shop.test", *found, rrsets, NOW)


@pytest.mark.parametrize(
    ("kind", "status", "problems"),
    [
        ("unsigned", "insecure", ()),
        ("signed", "secure", ()),
        ("expired", "bogus", ("expired_signature",)),
        ("wrong_ds", "bogus", ("ds_mismatch",)),
        ("no_ds", "insecure", ("missing_ds",)),
        ("sha1", "secure", ("weak_algorithm",)),
        ("forged", "bogus", ("bad_signature",)),
    ],
)
def test_scanned_domains(scan, kind, status, problems):
    facts = scan(PracticeDomain("shop.test", dnssec=kind, www=False, records=["* A 198.51.100.2"]))
    assert (facts.status, facts.dnssec.status, facts.dnssec.problems) == ("ok", status, problems)
    assert facts.hosts["www.shop.test"].addresses == ("198.51.100.2",)


@pytest.mark.parametrize("question", ["@ DS", "@ DNSKEY"])
def test_a_failed_lookup_is_not_bogus(scan, question):
    assert (
        scan(PracticeDomain("shop.test", dnssec="signed", dns_faults={question: "servfail"})).dnssec.status == "unknown"
    )


def test_a_resolver_that_strips_signatures_makes_nobody_bogus(scan, meddle):
    def strip(packet):
        message = dns.message.from_wire(packet)
        message.answer = [rrset for rrset in message.answer if rrset.rdtype != wire.RRSIG]
        return [message.to_wire()]

    meddle("192.0.2.53", strip)
    assert scan(PracticeDomain("shop.test", dnssec="signed")).dnssec.status == "unknown"


@pytest.mark.parametrize(
    ("algorithm", "make", "digest", "weak"),
    [
        ("RSASHA256", lambda: rsa.generate_private_key(65537, 2048), "SHA1", False),
        ("RSASHA512", lambda: rsa.generate_private_key(65537, 1024), "SHA256", True),
        ("ECDSAP384SHA384", lambda: ec.generate_private_key(ec.SECP384R1()), "SHA384", False),
        ("ED25519", ed25519.Ed25519PrivateKey.generate, "SHA256", False),
        ("ED448", ed448.Ed448PrivateKey.generate, "SHA256", False),
    ],
)
def test_algorithms(algorithm, make, digest, weak):
    key = Key(algorithm, make())
    genuine = ours(ADDRESSES, key.sign(ADDRESSES))
    result = validate(key, genuine, digest=digest)
    assert (result.status, result.problems) == ("secure", ("weak_algorithm",) * weak)
    assert validate(key, genuine._replace(data=genuine.data[:1]), digest=digest).status == "bogus"


def test_keys_are_trusted_only_through_the_one_in_the_parent():
    entry, working = Key(), Key(flags=256)
    signed = ours(ADDRESSES, working.sign(ADDRESSES, end=500))
    result = validate(entry, signed, others=[working])
    assert (result.status, result.expires_at) == ("secure", NOW + 500)
    assert validate(entry, signed).problems == ("missing_signature",)
    assert validate(entry, signed, others=[working], key_signer=working).status == "bogus"


@pytest.mark.parametrize(
    ("periods", "problems"),
    [
        ([], ("missing_signature",)),
        ([(-9, -1)], ("expired_signature",)),
        ([(900, 999)], ("premature_signature",)),
        ([(-9, -1), (-9, 9), (900, 999)], ()),
    ],
)
def test_one_current_signature_is_needed(periods, problems):
    key = Key()
    result = validate(key, ours(ADDRESSES, *(key.sign(ADDRESSES, *period) for period in periods)))
    assert result.problems == problems
    assert ("A records of shop.test" in result.reason) == bool(problems)


def test_an_unknown_algorithm_is_insecure():
    assert validate(Key(), ds=dns.rdata.from_text("IN", "DS", f"1 200 2 {'ab' * 32}")).status == "insecure"


def test_a_ds_record_for_an_unsigned_zone():
    ds = Found(Answer("ok"), ours(dns.rrset.from_text(ZONE, 300, "IN", "DS", f"1 13 2 {'ab' * 32}")))
    assert dnssec.validate("shop.test", ds, nothing("nodata"), [], NOW).problems == ("ds_mismatch",)


@given(st.sampled_from([5, 8, 13, 14, 15, 16]), st.binary(min_size=1, max_size=100), st.binary(max_size=130))
def test_a_nonsense_key_verifies_nothing(algorithm, material, signature):
    key = bytes([1, 1, 3, algorithm]) + material
    assert not keys.verifies(key, signature, b"data")
    assert keys.key_tag(key) == dns.dnssec.key_id(dns.rdata.from_wire("IN", "DNSKEY", key, 0, len(key)))
