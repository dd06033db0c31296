"""Finds the MTA-STS record, and reads the policy file (RFC 8461)."""

import re
from collections.abc import Iterable

from scans.probes.text import from_wire

MAX_BYTES = 64 * 1024  # as the RFC suggests

_RECORD = re.compile(r"v=STSv1 *(;|$)")
_ID = re.compile(r"; *id=[A-Za-z0-9]{1,32} *(;|$)")
_FIELD = re.compile(rb"(version|mode|max_age|mx)[ \t]*:[ \t]*(.*)")
_MAX_FIELDS = 500


def records_in(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if _RECORD.match(text)]


def has_id(record: str) -> bool:
    return bool(_ID.search(record))


def is_announced(texts: Iterable[str]) -> bool:
    """Would a sender go on to fetch the policy?"""
    records = records_in(texts)
    return len(records) == 1 and has_id(records[0])


def policy_fields(body: bytes) -> tuple[tuple[str, str], ...]:
    matches = (_FIELD.fullmatch(line.strip()) for line in body[:MAX_BYTES].splitlines())
    return tuple((match[1].decode(), from_wire(match[2], 260)) for match in matches if match)[:_MAX_FIELDS]
