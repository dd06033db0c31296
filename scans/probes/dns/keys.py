"""DNSKEY records as public keys. Importing dnspython's own versions prints deprecation warnings about DSA."""

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa, utils
from dns.dnssectypes import Algorithm

_RSA = {5: hashes.SHA1(), 7: hashes.SHA1(), 8: hashes.SHA256(), 10: hashes.SHA512()}
_ECDSA = {13: (ec.SECP256R1(), hashes.SHA256()), 14: (ec.SECP384R1(), hashes.SHA384())}
_EDDSA: dict[int, type[ed25519.Ed25519PublicKey | ed448.Ed448PublicKey]] = {
    15: ed25519.Ed25519PublicKey,
    16: ed448.Ed448PublicKey,
}
SUPPORTED = frozenset({*_RSA, *_ECDSA, *_EDDSA})  # not MD5 or DSA, as RFC 8624 says
_WEAK = frozenset({1, 3, 5, 6, 7})
_SHORTEST_RSA = 2048 - 7  # a modulus may fall a few bits short of its nominal size
_LONGEST_RSA, _LONGEST_EXPONENT = 8192, 64  # bits; longer ones only serve to burn our time


def key_tag(key: bytes) -> int:
    total = (sum(key[::2]) << 8) + sum(key[1::2])
    return (total + (total >> 16)) & 0xFFFF


def _rsa_numbers(key: bytes) -> tuple[int, int]:
    """The exponent and the modulus (RFC 3110)."""
    start, size = (5, key[4]) if key[4] else (7, int.from_bytes(key[5:7]))
    return int.from_bytes(key[start : start + size]), int.from_bytes(key[start + size :])


def is_weak(key: bytes) -> bool:
    return key[3] in _WEAK or (key[3] in _RSA and _rsa_numbers(key)[1].bit_length() < _SHORTEST_RSA)


def algorithm_name(key: bytes) -> str:
    name = Algorithm.to_text(Algorithm.make(key[3]))
    return f"{name} ({_rsa_numbers(key)[1].bit_length()} bits)" if key[3] in _RSA else name


def verifies(key: bytes, signature: bytes, data: bytes) -> bool:
    algorithm = key[3]
    try:
        if algorithm in _ECDSA:
            curve, digest = _ECDSA[algorithm]
            half = curve.key_size // 8
            encoded = utils.encode_dss_signature(int.from_bytes(signature[:half]), int.from_bytes(signature[half:]))
            ec.EllipticCurvePublicKey.from_encoded_point(curve, b"\4" + key[4:]).verify(encoded, data, ec.ECDSA(digest))
        elif algorithm in _EDDSA:
            _EDDSA[algorithm].from_public_bytes(key[4:]).verify(signature, data)
        elif algorithm in _RSA:
            exponent, modulus = _rsa_numbers(key)
            if exponent.bit_length() > _LONGEST_EXPONENT or modulus.bit_length() > _LONGEST_RSA:
                return False
            public_key = rsa.RSAPublicNumbers(exponent, modulus).public_key()
            public_key.verify(signature, data, padding.PKCS1v15(), _RSA[algorithm])
        else:
            return False
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True
