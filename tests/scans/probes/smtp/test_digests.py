import hashlib
import random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from scans.probes.smtp.digests import chain_digests, public_key_info
from scans.probes.smtp.probe import probe_smtp
from tests.scans.probes.smtp.test_probe import ALL_PORTS, USUAL, serve


@pytest.fixture
def done(practice, practice_context):
    serve(practice, ports=ALL_PORTS, cert="expired")
    return probe_smtp(practice_context, [USUAL])[0]


def test_port_25_has_the_digests_of_each_certificate(done):
    first, *others = done.facts["smtp"].servers[0].sessions
    for digests, der in zip(first.chain_digests, done.certificates.values(), strict=True):
        key = x509.load_der_x509_certificate(der).public_key()
        encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        assert digests.certificate_sha256 == hashlib.sha256(der).hexdigest()
        assert digests.certificate_sha512 == hashlib.sha512(der).hexdigest()
        assert digests.key_sha256 == hashlib.sha256(encoded).hexdigest()
        assert digests.key_sha512 == hashlib.sha512(encoded).hexdigest()
    assert [each.signed_by_next for each in first.chain_digests] == [True, False]
    assert [each.chain_digests for each in others] == [(), ()]


def test_a_forged_or_misplaced_certificate_is_not_signed_by_the_next(done):
    leaf, issuer = done.certificates.values()
    forged = leaf[:-1] + bytes([leaf[-1] ^ 1])
    for chain in [(forged, issuer), (issuer, leaf), (leaf, b"junk")]:
        assert not chain_digests(chain)[0].signed_by_next


def test_a_damaged_certificate_gives_a_part_of_itself_or_nothing(done):
    leaf, rng = next(iter(done.certificates.values())), random.Random(1)
    for _ in range(2000):
        damaged = bytearray(leaf)
        damaged[rng.randrange(200)] = rng.randrange(256)
        assert public_key_info(bytes(damaged)) in damaged
        assert public_key_info(leaf[: rng.randrange(len(leaf))]) == b""
