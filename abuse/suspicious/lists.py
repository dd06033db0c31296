"""Reads suspicious lists: PhishTank, OpenPhish, URLhaus, hosts files, and whatever people paste."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from abuse.suspicious.indicators import MAX_URL, Indicator, join_spaced_dots, parse_indicator, refang
from scans.importers.bad_rows import BadRowLimit
from scans.importers.cells import SEPARATORS, is_filler, split_rows
from scans.importers.fields import tidy
from scans.importers.json_stream import json_entries, without_preamble
from scans.importers.rows import Line, OnBadRow, Unreadable, quote
from scans.importers.streams import File, TextReader, peek
from scans.importers.titles import fold
from scans.probes.names import BadName, is_address

MAX_BYTES = 256 * 2**20

_TITLES = ("url", "urls", "domain", "domains", "domainname", "host", "hostname", "fqdn", "indicator", "ioc")
_NOTE_TITLES = ("target", "threat", "note", "reason")
_JSON = re.compile(r'[\s\ufeff]*(\[\s*[{"\]]|\{\s*["}])')
_PEEK = 2**17
_OWN_NAMES = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-\w+|localhost[46](\.localdomain[46])?")
_BULLET = re.compile(r"^([-*•]|\d+[.)])\s+")
_NEXT_URL = re.compile(r"[,;](?=\[?h[tx]{2}ps?\W)", re.I)


class _TableHeader(NamedTuple):
    line: int
    separator: str
    titles: list[str]


def read_indicators(file: File, on_bad_row: OnBadRow, *, typed: bool = False) -> Iterator[Indicator]:
    """Yields the names and URLs of a list in any known format. Only what is `typed` is refanged. Raises Unreadable."""
    text = TextReader(file, max_bytes=MAX_BYTES)
    start, blocks = peek(text.blocks(), _PEEK)
    parser = _ListParser(on_bad_row, typed)
    if start.lstrip("\ufeff \r\n").lower().startswith(("<!doctype", "<html", "<?xml")):
        raise Unreadable("It is a web page or XML, not a list.")
    if _JSON.match(without_preamble(start)):
        yield from parser.json(blocks)
        return
    lines = ((number, line) for number, line in text.lines(blocks) if line.strip())
    head = list(islice(lines, 50))
    if header := _header(head):
        body = ((number, line) for number, line in chain(head, lines) if number > header.line)
        yield from parser.table(body, header.separator, header.titles)
    else:
        yield from parser.lines(chain(head, lines))


def _header(head: list[Line]) -> _TableHeader | None:
    """Finds a table's header, also in a comment, where URLhaus has it."""
    for number, text in head:
        if "://" in text and not is_filler(text):
            break
        for separator in SEPARATORS[:-1]:
            [(_, cells)] = split_rows([(number, text.lstrip("# "))], separator)
            titles = [fold(cell) for cell in cells]
            plausible = len(cells) > 2 or not is_filler(text)
            if plausible and not any("." in cell for cell in cells) and set(titles) & set(_TITLES):
                return _TableHeader(number, separator, titles)
    return None


def _is_offline(online: Any, status: Any) -> bool:
    return str(online).strip().lower() in ("no", "false") or str(status).strip().lower() == "offline"


class _ListParser:
    def __init__(self, on_bad_row: OnBadRow, typed: bool) -> None:
        self.limit = BadRowLimit(on_bad_row)
        self.typed = typed

    def entry(self, number: int, text: str, note: str = "", offline: bool = False) -> Iterator[Indicator]:
        text = text.strip().strip("\u200b\ufeff")
        try:
            found = parse_indicator(refang(text) if self.typed and len(text) <= MAX_URL else text)
        except BadName as error:
            self.limit.bad_row(number, f"{quote(text)}: {error}")
        else:
            self.limit.good += 1
            yield found._replace(note=tidy(note), offline=offline)

    def json(self, blocks: Iterator[str]) -> Iterator[Indicator]:
        """Reads an array, or JSON Lines. Its entries are numbered in place of lines."""
        for number, item in json_entries(blocks):
            keys = item if isinstance(item, dict) else {"url": item}
            if isinstance(value := keys.get("url") or keys.get("domain") or keys.get("host"), str):
                note = str(keys.get("target") or keys.get("threat") or "")
                yield from self.entry(number, value, note, _is_offline(keys.get("online"), keys.get("url_status")))
            else:
                self.limit.bad_row(number, 'the entry has no "url"')

    def table(self, lines: Iterable[Line], separator: str, titles: list[str]) -> Iterator[Indicator]:
        if len(titles) == 1:
            yield from self.lines(lines)
            return
        for number, cells in split_rows(lines, separator):
            if is_filler(",".join(cells)):
                continue
            row = dict(zip(titles, cells, strict=False))
            value = next((row[title] for title in _TITLES if row.get(title, "").strip()), "")
            note = next((row[title] for title in _NOTE_TITLES if title in row), "")
            yield from self.entry(number, value, note, _is_offline(row.get("online"), row.get("urlstatus")))

    def lines(self, lines: Iterable[Line]) -> Iterator[Indicator]:
        for number, text in lines:
            if is_filler(text):
                continue
            words = text.partition("#")[0].split()
            if len(words) > 1 and is_address(words[0].partition("%")[0]):  # a hosts file; the address is a sink
                for word in words[1:]:
                    if not _OWN_NAMES.fullmatch(word.lower()) and not is_address(word):
                        yield from self.entry(number, word)
            else:
                for piece in _pieces(text) if self.typed else [re.split(r"\s#", text)[0]]:
                    yield from self.entry(number, piece)


def _pieces(line: str) -> list[str]:
    """Splits out the names and URLs in a line that someone typed. Words without a dot are remarks."""
    line = re.split(r"\s#", _BULLET.sub("", join_spaced_dots(line.strip())))[0]
    pieces = []
    for word in _NEXT_URL.sub(" ", line).split():
        for piece in [word] if "/" in word else re.split("[,;|]", word):  # a URL may hold commas
            piece = piece.lstrip("<\"'“‘`").rstrip(",;>\"'”’`")
            piece = piece[1:-1] if piece.startswith("(") and piece.endswith(")") else piece
            if re.search(r"[.。].|\Wdot\W", piece, re.I):
                pieces.append(piece)
    return pieces or [line]
