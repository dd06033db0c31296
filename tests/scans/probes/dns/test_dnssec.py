"""Our checks of signatures and keys against dnspython's signer."""

import time

import dns.dnssec
import dns.name
import dns.rdata
import dns.rrset
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.dns import keys
from scans.probes.dns.answers import LookupResult, RRset, nothing
from scans.probes.dns.facts import Answer
from scans.probes.dns.rdata import Signature
from scans.probes.dns.signatures import DnssecFault, verifies
from scans.probes.dns.trust import trust_from

ZONE, WIRE_ZONE = "shop.test.", b"\4shop\4test\0"
POLICY = dns.dnssec.allow_all_policy
ADDRESSES = dns.rrset.from_text(ZONE, 300, "IN", "A", "192.0.2.9", "192.0.2.1")


class Key:
    def __init__(self, algorithm="ECDSAP256SHA256", private=None, flags=257):
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        self.public = dns.dnssec.make_dnskey(self.private.public_key(), algorithm, flags)

    def sign(self, rrset, start=-1000, end=1000):
        signer = dns.name.from_text(ZONE)
        now = int(time.time())
        made = dns.dnssec.sign(rrset, self.private, signer, self.public, now + start, now + end, policy=POLICY)
        return Signature.parse(made.to_wire())


def ours(rrset, *signatures):
    return RRset(rrset.name.to_digestable(), rrset.rdtype, tuple(sorted(r.to_digestable() for r in rrset)), signatures)


def trust_in(key, others=(), digest="SHA256", key_signer=None, ds=None):
    ds = ds or dns.dnssec.make_ds(ZONE, key.public, digest, policy=POLICY)
    key_set = dns.rrset.from_rdata(ZONE, 300, key.public, *(other.public for other in others))
    dnskey = LookupResult(Answer("ok", ("keys",)), (ours(key_set, (key_signer or key).sign(key_set)),))
    return trust_from(WIRE_ZONE, [ds.to_wire()], dnskey)


def problem_of(trust, rrset):
    result = trust.check(rrset, nothing("nodata"))
    return result.problem if isinstance(result, DnssecFault) else None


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
    trust = trust_in(key, digest=digest)
    assert (trust.status, problem_of(trust, genuine), keys.is_weak(trust.keys[0])) == ("secure", None, weak)
    assert problem_of(trust, genuine._replace(data=genuine.data[:1])) == "bad_signature"


def test_keys_are_trusted_only_through_the_one_in_the_parent():
    entry, working = Key(), Key(flags=256)
    signed = ours(ADDRESSES, working.sign(ADDRESSES))
    assert problem_of(trust_in(entry, others=[working]), signed) is None
    assert problem_of(trust_in(entry), signed) == "missing_signature"
    assert trust_in(entry, others=[working], key_signer=working).status == "bogus"


@pytest.mark.parametrize(
    ("periods", "problem"),
    [
        ([], "missing_signature"),
        ([(-9, -1)], "expired_signature"),
        ([(900, 999)], "premature_signature"),
        ([(-9, -1), (-9, 600), (900, 999)], None),
    ],
)
def test_one_current_signature_is_needed(periods, problem):
    key = Key()
    assert problem_of(trust_in(key), ours(ADDRESSES, *(key.sign(ADDRESSES, *each) for each in periods))) == problem


def test_a_signature_must_cover_every_record_of_a_type_that_should_have_only_one():
    key = Key()
    alias = dns.rrset.from_text(f"www.{ZONE}", 300, "IN", "CNAME", "b.test.")
    genuine = ours(alias, key.sign(alias))
    assert problem_of(trust_in(key), genuine) is None
    assert problem_of(trust_in(key), genuine._replace(data=(b"\1a\4test\0", *genuine.data))) == "bad_signature"


def test_an_unknown_algorithm_is_insecure():
    assert trust_in(Key(), ds=dns.rdata.from_text("IN", "DS", f"1 200 2 {'ab' * 32}")).status == "insecure"


def test_a_ds_record_for_an_unsigned_zone():
    ds = dns.rdata.from_text("IN", "DS", f"1 13 2 {'ab' * 32}")
    assert trust_from(WIRE_ZONE, [ds.to_wire()], nothing("nodata")).fault.problem == "ds_mismatch"


@given(st.sampled_from([5, 8, 13, 14, 15, 16]), st.binary(min_size=1, max_size=100), st.binary(max_size=130))
def test_a_nonsense_key_verifies_nothing(algorithm, material, signature):
    key = bytes([1, 1, 3, algorithm]) + material
    claimed = Signature(ADDRESSES.rdtype, algorithm, 2, 300, 2000, 1000, keys.key_tag(key), WIRE_ZONE, signature)
    assert not verifies(ours(ADDRESSES), claimed, key)
    assert keys.key_tag(key) == dns.dnssec.key_id(dns.rdata.from_wire("IN", "DNSKEY", key, 0, len(key)))
