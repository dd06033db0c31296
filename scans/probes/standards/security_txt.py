"""Reads a security.txt file (RFC 9116)."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from scans.probes.standards.facts import FileReply, SecurityTxt

MAX_BYTES = 256 * 1024  # the RFC lets a reader refuse more than 32 kB

_DEFINED = {
    "acknowledgments",
    "canonical",
    "contact",
    "encryption",
    "expires",
    "hiring",
    "policy",
    "preferred-languages",
}
_FIELD = re.compile(r"([!-9;-~]+):[ \t]*(.*)")
_URI = re.compile(r"([a-z][a-z0-9+.-]{0,19}):\S.*", re.I)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.A)
_MARKUP = re.compile(r"\A\s*<|^[ \t]*<(!doctype|html|head|body)\b", re.I | re.M)
_MAX_VALUES = 20


def _lines(text: str) -> Iterator[str]:
    """Yields the lines of the file, or of the message within its OpenPGP signature (RFC 4880, 7)."""
    is_signed = False
    for line in map(str.strip, text.split("\n")):
        if line == "-----BEGIN PGP SIGNED MESSAGE-----":
            is_signed = True  # its Hash header reads as an extension field
        elif line == "-----BEGIN PGP SIGNATURE-----":
            return
        else:
            yield line.removeprefix("- ") if is_signed else line


def _scheme(contact: str) -> str:
    match = _URI.fullmatch(contact)
    return match[1].lower() if match else ""


def _moment(text: str) -> str:
    try:
        return datetime.fromisoformat(text).astimezone(UTC).isoformat() if _TIME.fullmatch(text) else ""
    except (ValueError, OverflowError):
        return ""


def read_security_txt(reply: FileReply, body: bytes) -> SecurityTxt:
    text = body[:MAX_BYTES].decode("utf-8-sig", "replace")
    if _MARKUP.search(text):
        return SecurityTxt(reply)
    matches = [_FIELD.fullmatch(line) for line in _lines(text) if line and not line.startswith("#")]
    fields = [(match[1].lower(), match[2]) for match in matches if match]
    return SecurityTxt(
        reply,
        contact_schemes=tuple(_scheme(value) for name, value in fields if name == "contact")[:_MAX_VALUES],
        expires=tuple(_moment(value.upper()) for name, value in fields if name == "expires")[:_MAX_VALUES],
        field_count=sum(name in _DEFINED for name, _ in fields),
        stray_lines=matches.count(None),
    )
