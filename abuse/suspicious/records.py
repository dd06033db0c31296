"""Finds the reported value in a table's row or a JSON object. Other columns, such as references, are bystanders."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from abuse.suspicious.indicators import Entry
from abuse.suspicious.threats import abuse_of
from abuse.suspicious.xarf import is_xarf, read_xarf
from scans.importers.titles import fold

_ACCUSATIONS = ("phish", "phishing", "malicious", "malware", "reported", "suspicious", "abusive", "fake", "scam")
# All titles are folded, and the best comes first.
TITLES = (
    *("iocvalue", "ioc", "indicator", "indicatorvalue", "observable"),
    *(accusation + place for place in ("url", "link", "site", "domain", "host") for accusation in _ACCUSATIONS),
    *("url", "urls", "uri", "value", "domain", "domains", "domainname", "host", "hostname", "fqdn"),
    *("sourceurl", "sourcefqdn", "site", "website", "link"),
)
_NOTES = ("target", "brand", "threat", "malwareprintable", "note", "reason", "comment")
_THREATS = ("threat", "threattype", "classificationtype", "abusetype")
_MAYBE_THREATS = ("abuse", "category", "classification", "type", "kind", "reason", "tags", "labels", "indicatortypes")
_TYPES = ("ioctype", "indicatortype", "type")
_NO_PLACE = re.compile(
    r"link$|text$|comment$|other$|e?mail|file|attachment|md5|sha\d|ssdeep|.*hash|whois|target-|regkey|mutex|yara|cve"
    r"|vulnerability|user-agent|datetime|btc$"
)
_LISTS = {
    *("data", "entries", "items", "results", "indicators", "iocs", "objects", "reports", "response", "event"),
    *("attribute", "attributes", "object", "urls", "domains", "hosts", "blacklist", "blocklist", "deny"),
}
_NOT_LISTED = re.compile(r"white|allow|ignore|except|refer|related|galaxy|shadow|tag|org|meta|source|link|detail")
_STIX_VALUE = re.compile(r"(?:url|domain-name):value\s*=\s*'((?:[^'\\]|\\.)*)'")
_MAX_DEPTH = 8

_fold = lru_cache(maxsize=1024)(fold)


def _first(row: dict[str, Any], titles: tuple[str, ...]) -> str:
    values = (row[title] for title in titles if title in row)
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def _says(row: dict[str, Any], title: str, *words: str) -> bool:
    return title in row and str(row[title]).strip(' "').lower() in words


def _threat(row: dict[str, Any]) -> str:
    if threat := _first(row, _THREATS):
        return threat
    if "phishid" in row or "phishurl" in row or "phishingurl" in row:
        return "phishing"
    for title in (*_MAYBE_THREATS, "tag", "info"):
        values = row.get(title)
        for value in values if isinstance(values, list) else [values]:
            words = value.get("name") if isinstance(value, dict) else value  # MISP's tags are objects
            if isinstance(words, str) and "." not in words and words != "other" and abuse_of(words[:200]):
                return words
    return ""


def _is_context(row: dict[str, Any]) -> bool:
    """Is it one of MISP's attributes that are not meant for detection?"""
    if _says(row, "deleted", "true", "1"):
        return True
    return _says(row, "toids", "false", "0") if "toids" in row else _says(row, "category", "external analysis")


def read_row(row: dict[str, Any], threat: str = "") -> Entry:
    """Reads a row whose titles are folded. `threat` is what the event around it says."""
    value = _first(row, TITLES).strip(' "')  # a spreadsheet keeps the quotes of a cell that starts with a space
    kind = _first(row, _TYPES).strip().lower()
    left_out = ""
    if _NO_PLACE.match(kind) and row.get("url") != value and row.get("domain") != value:
        left_out = "the list does not give it as a site"
    elif _is_context(row):
        left_out = "the list gives it only as context"
    if "|" in kind:  # MISP's pairs, such as domain|ip
        value = value.partition("|")[0]
    is_offline = _says(row, "online", "no", "false") or _says(row, "urlstatus", "offline")
    return Entry(value, _first(row, _NOTES), is_offline, _threat(row) or threat, left_out)


def read_json(item: Any, threat: str = "", depth: int = 0) -> Iterator[Entry]:
    """Yields the entries of a JSON value, which may be one entry or an envelope around many."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(item, str):
        yield Entry(item, threat=threat)
    elif isinstance(item, list):
        for each in item:
            yield from read_json(each, threat, depth + 1)
    elif isinstance(item, dict):
        if is_xarf(item):
            yield read_xarf(item)
        else:
            yield from _read_object({_fold(key): value for key, value in item.items()}, threat, depth)


def _read_object(row: dict[str, Any], threat: str, depth: int) -> Iterator[Entry]:
    if isinstance(row.get("id"), str) and row["id"].startswith(f"{row.get('type')}--") and "objects" not in row:
        # Of STIX's objects, only an indicator accuses.
        if row["type"] == "indicator" and not row.get("revoked"):
            for value in _STIX_VALUE.findall(str(row.get("pattern"))):
                yield Entry(re.sub(r"\\(.)", r"\1", value), threat=_threat(row))
        return
    has_value = bool(_first(row, TITLES))
    inner = [row[key] for key in row if key in _LISTS and isinstance(row[key], list if has_value else list | dict)]
    if not inner and not has_value:
        inner = [value for key, value in row.items() if _holds_objects(key, value)]
    found = False
    for entry in read_json(inner, _threat(row) or threat, depth) if inner else ():
        found = True
        yield entry
    if has_value and not found:
        yield read_row(row, threat)
    elif not inner:
        yield Entry("")


def _holds_objects(key: str, value: Any) -> bool:
    """Is it a list of entries under a name that we do not know, or an entry under its number?"""
    if isinstance(value, dict):
        return key.isdigit()
    return isinstance(value, list) and any(isinstance(each, dict) for each in value) and not _NOT_LISTED.search(key)
