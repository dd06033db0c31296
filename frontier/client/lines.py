"""One item a line: a plain URL, or a URLItem in protobuf's JSON mapping.

protobuf's own json_format takes several times as long, and lets through spellings that `uf` refuses.
"""

import json
import re
from typing import Any

import msgspec

from frontier.protocol import urlfrontier_pb2 as wire

# Control characters, line separators, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_OTHER_SPELLING = {"refetchable_from_date": "refetchableFromDate", "creation_date": "creationDate"}


class BadLine(ValueError):
    pass


def printable(text: str) -> str:
    """Escapes what a terminal would act on, in a way that keeps the meaning of a JSON string."""
    return text if text.isprintable() else _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def info_line(info: wire.URLInfo) -> str:
    return printable(msgspec.json.encode(_info_fields(info)).decode())


def item_line(item: wire.URLItem) -> str:
    fields: dict[str, Any] = {"ID": item.ID} if item.ID else {}
    if item.creation_date:
        fields["creationDate"] = str(item.creation_date)
    if kind := item.WhichOneof("item"):
        inner = getattr(item, kind)
        fields[kind] = {"info": _info_fields(inner.info)} if inner.HasField("info") else {}
        if kind == "known" and inner.refetchable_from_date:
            fields[kind]["refetchableFromDate"] = str(inner.refetchable_from_date)
    return printable(msgspec.json.encode(fields).decode())


def _info_fields(info: wire.URLInfo) -> dict[str, Any]:
    stored = info.metadata
    metadata = {name: {"values": stored[name].values[:]} if stored[name].values else {} for name in sorted(stored)}
    fields = {"url": info.url, "key": info.key, "metadata": metadata, "crawlID": info.crawlID}
    return {name: value for name, value in fields.items() if value}


def parse_item(line: str) -> wire.URLItem:
    try:
        return _item(_decoder.decode(line))
    except json.JSONDecodeError as error:
        raise BadLine(f"not JSON: {error.msg} (column {error.colno})") from None
    except BadLine:
        raise
    except (ValueError, RecursionError):
        raise BadLine("a number or nesting beyond all bounds, or text that is not Unicode") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise BadLine("a field is repeated")
    return fields


_decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _fields(value: Any, where: str, *allowed: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise BadLine(f"{where} must be an object with {', '.join(allowed)}")
    fields = _without_repeats([(_OTHER_SPELLING.get(name) or name, inner) for name, inner in value.items()])
    for name in fields:
        if name not in allowed:
            raise BadLine(f"{where} has no field {name[:40]!a}, only {', '.join(allowed)}")
    return fields


def _text(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields.get(name, ""), str):
        raise BadLine(f"{name} must be a string")
    return value


def _date(fields: dict[str, Any], name: str) -> int:
    value = fields.get(name, 0)
    if isinstance(value, str) and value.isascii() and value.isdigit():
        value = int(value)
    if type(value) is not int or not 0 <= value < 2**64:
        raise BadLine(f"{name} must be a whole number of seconds since 1970")
    return value


def _item(value: Any) -> wire.URLItem:
    fields = _fields(value, "the item", "discovered", "known", "ID", "creationDate")
    item = wire.URLItem(ID=_text(fields, "ID"), creation_date=_date(fields, "creationDate"))
    if fields.get("known") is not None:
        if fields.get("discovered") is not None:
            raise BadLine("an item is either discovered or known")
        known = _fields(fields["known"], "known", "info", "refetchableFromDate")
        item.known.refetchable_from_date = _date(known, "refetchableFromDate")
        _fill(item.known.info, known.get("info"))
    elif fields.get("discovered") is not None:
        _fill(item.discovered.info, _fields(fields["discovered"], "discovered", "info").get("info"))
    return item


def _fill(info: wire.URLInfo, value: Any) -> None:
    fields = _fields(value, "info", "url", "key", "metadata", "crawlID")
    info.url, info.key, info.crawlID = _text(fields, "url"), _text(fields, "key"), _text(fields, "crawlID")
    if (metadata := fields.get("metadata")) is None:
        return
    if not isinstance(metadata, dict):
        raise BadLine("metadata must be an object")
    for name, entry in metadata.items():
        values = _fields(entry, "each entry of metadata", "values").get("values", [])
        if not isinstance(values, list) or not all(isinstance(text, str) for text in values):
            raise BadLine("values must be an array of strings")
        info.metadata[name].values.extend(values)
