"""Finds cryptocurrency addresses in text. Where a format has a checksum, it tells an address from a random token."""

import hashlib
import re
import string
from collections.abc import Iterator
from itertools import islice

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_BECH32 = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_BECH32_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
_BECH32_RESIDUES = (1, 0x2BC830A3)  # BIP 173 and BIP 350

_BASE58CHECK_ADDRESS = re.compile(rf"[13DLMT][{_BASE58}]{{25,34}}")  # Bitcoin, Dogecoin, Litecoin and Tron
_BECH32_ADDRESS = re.compile(rf"(bc|ltc)1([{_BECH32}]{{39,59}})")
_ETHEREUM_ADDRESS = re.compile(r"0x[0-9a-f]{40}")
_MONERO_ADDRESS = re.compile(rf"(?:4[1-9AB]|8[2-9ABC])[{_BASE58}]{{93}}")

# With each letter and digit turned into "a", long tokens are found by a literal prefix, which is many times quicker.
_WORD_BYTES = (string.ascii_letters + string.digits + "+").encode()  # "+" keeps base64 in long pieces
_SHAPES = bytes(ord("a") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_LONG_TOKEN = re.compile(b" " + b"a" * 26 + b"a{0,69}+(?!a)")
_MAX_TOKENS = 2000


def _is_base58check(token: str) -> bool:
    number = 0
    for character in token:
        number = number * 58 + _BASE58.index(character)
    raw = number.to_bytes(26)
    return raw[0] == 0 and hashlib.sha256(hashlib.sha256(raw[1:-4]).digest()).digest()[:4] == raw[-4:]


def _is_bech32(prefix: str, data: str) -> bool:
    values = [*(ord(each) >> 5 for each in prefix), 0, *(ord(each) & 31 for each in prefix), *map(_BECH32.index, data)]
    residue = 1
    for value in values:
        top = residue >> 25
        residue = (residue & 0x1FFFFFF) << 5 ^ value
        for bit, generator in enumerate(_BECH32_GENERATOR):
            if top >> bit & 1:
                residue ^= generator
    return residue in _BECH32_RESIDUES


def as_wallet(token: str) -> str | None:
    """Returns the address in its usual spelling, or None if the token is not one."""
    lower = token.lower()
    if _ETHEREUM_ADDRESS.fullmatch(lower):
        return lower if len(set(lower)) > 8 else None  # not a constant, such as the zero address
    if found := _BECH32_ADDRESS.fullmatch(lower):
        return lower if _is_bech32(found[1], found[2]) else None
    if _BASE58CHECK_ADDRESS.fullmatch(token):
        return token if _is_base58check(token) else None
    return token if _MONERO_ADDRESS.fullmatch(token) and len(set(token)) > 30 else None


def wallets_in(text: str) -> Iterator[str]:
    data = b" " + text.encode("ascii", "replace")
    for token in islice(_LONG_TOKEN.finditer(data.translate(_SHAPES)), _MAX_TOKENS):
        if wallet := as_wallet(data[token.start() + 1 : token.end()].decode()):
            yield wallet
