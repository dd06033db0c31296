"""Reads whatever is reported, and tells its format: a table, JSON, a blocklist, a mail, or what people paste."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from email.message import Message
from itertools import chain, islice
from typing import Any, NamedTuple

from abuse.suspicious import mime
from abuse.suspicious.blocklists import blocked_names
from abuse.suspicious.indicators import Entry, Indicator, read_indicator
from abuse.suspicious.letters import Letter
from abuse.suspicious.list_lines import read_lines
from abuse.suspicious.mails import MailReader
from abuse.suspicious.prose import find_mentions, starts_with_indicator
from abuse.suspicious.records import TITLES, read_json, read_row
from abuse.suspicious.signatures import ends_a_letter
from scans.importers.bad_rows import BadRowLimit
from scans.importers.cells import SEPARATORS, is_filler, split_rows
from scans.importers.fields import tidy
from scans.importers.json_stream import json_entries, without_preamble
from scans.importers.rows import Line, OnBadRow, Unreadable, quote
from scans.importers.streams import File, TextReader, peek
from scans.importers.titles import fold
from scans.probes.names import BadName

MAX_BYTES = 256 * 2**20
MAX_JSON_OBJECT = 64 * 2**20  # it is read whole, unlike an array

OnLeftOut = Callable[[str, str], None]  # a bystander, and why it is one

_JSON = re.compile(r'[\s\ufeff]*(\[\s*[{"\]]|\{\s*["}])')
_MAX_ATTACHED_LIST = 2 * 2**20
_PEEK = 2**17
_NEXT_MAIL = re.compile(r"\n\n(?=From \S+ .*\n[\w-]+:)")
_SENTENCE = re.compile(r"(?:(?<!\S)[^\W\d_]{1,30},? ){2}")


class _TableHeader(NamedTuple):
    line: int
    separator: str
    titles: list[str]


def read_indicators(
    file: File, on_bad_row: OnBadRow, *, typed: bool = False, on_left_out: OnLeftOut | None = None
) -> Iterator[Indicator]:
    """Yields the names and URLs that a file reports. In what is `typed`, a space ends a URL. Raises Unreadable."""
    return _Reader(on_bad_row, on_left_out, typed).file(file, MAX_BYTES)


def read_mail(message: Message, on_bad_row: OnBadRow, on_left_out: OnLeftOut) -> Iterator[Indicator]:
    """Yields the names and URLs that a mail reports. Raises Unreadable."""
    return _Reader(on_bad_row, on_left_out, typed=True).mail(message)


def _header(head: list[Line]) -> _TableHeader | None:
    """Finds a table's header, also in a comment, where URLhaus has it."""
    for number, text in head:
        if "://" in text and not is_filler(text):
            break
        for separator in SEPARATORS[:-1]:
            [(_, cells)] = split_rows([(number, text.lstrip("# "))], separator)
            titles = [fold(cell) for cell in cells]
            plausible = len(cells) > 2 or not is_filler(text)
            has_dots = any("." in cell for cell in cells) and "source.url" not in cells and "source.fqdn" not in cells
            if plausible and not has_dots and set(titles) & set(TITLES):
                return _TableHeader(number, separator, titles)
    return None


def _is_letter(head: list[Line]) -> bool:
    """Is it running text? In a list, any remark comes after the entry."""
    for _, line in head:
        if ends_a_letter(line) and not is_filler(line):
            return True
        is_sentence = _SENTENCE.search(line[:300]) and not is_filler(line) and blocked_names(line.strip()) is None
        if is_sentence and not starts_with_indicator(line) and find_mentions(line):
            return True
    return False


def _json_values(start: str, blocks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    if not start.startswith("{"):
        return json_entries(blocks)
    whole, blocks = peek(blocks, MAX_JSON_OBJECT)
    try:
        return iter([(1, json.loads(without_preamble(whole)))])
    except (ValueError, RecursionError):  # JSON Lines, or a fault that the other reader will name
        return json_entries(blocks)


class _Reader:
    def __init__(self, on_bad_row: OnBadRow, on_left_out: OnLeftOut | None, typed: bool) -> None:
        self.limit = BadRowLimit(on_bad_row)
        self.on_left_out = on_left_out
        self.typed = typed

    def file(self, file: File, max_bytes: int, *, is_attached: bool = False) -> Iterator[Indicator]:
        text = TextReader(file, max_bytes=max_bytes)
        start, blocks = peek(text.blocks(), _PEEK)
        is_short = len(start) < _PEEK
        start = without_preamble(re.sub(r"\r\n?", "\n", start))
        if start.lower().startswith(("<!doctype", "<html", "<?xml")):
            raise Unreadable("It is a web page or XML, not a list.")
        if _JSON.match(start):
            values = _json_values(start, blocks)
            yield from self.entries((number, entry) for number, value in values for entry in read_json(value))
        elif mime.is_mail(start):
            if is_attached:
                raise Unreadable("It is a mail, saved as a list.")
            whole, _ = peek(blocks, mime.MAX_BYTES + 1)
            yield from self.mails(whole)
        else:
            lines = text.lines(blocks)
            head = list(islice(((number, line) for number, line in lines if line.strip()), 50))
            filled = ((number, line) for number, line in chain(head, lines) if line.strip())
            if header := _header(head):
                yield from self.table((line for line in filled if line[0] > header.line), header)
            elif is_short and _is_letter(head):
                yield from self.letter(start)
            else:
                yield from self.entries(read_lines(filled, typed=self.typed))

    def entries(self, entries: Iterable[tuple[int, Entry]]) -> Iterator[Indicator]:
        for number, entry in entries:
            text = entry.text.strip().strip("\u200b\ufeff")
            if entry.left_out:
                if self.on_left_out:
                    self.on_left_out(text, entry.left_out)
                continue
            try:
                found = read_indicator(text)
            except BadName as error:
                self.limit.bad_row(number, f"{quote(text)}: {error}" if text else "the entry has no URL or name")
            else:
                self.limit.good += 1
                yield found._replace(note=tidy(entry.note), offline=entry.offline, threat=tidy(entry.threat))

    def table(self, lines: Iterable[Line], header: _TableHeader) -> Iterator[Indicator]:
        if len(header.titles) == 1:
            return self.entries(read_lines(lines, typed=self.typed))
        rows = (row for row in split_rows(lines, header.separator) if not is_filler(",".join(row[1])))
        titled = ((number, dict(zip(header.titles, cells, strict=False))) for number, cells in rows)
        return self.entries((number, read_row(row)) for number, row in titled if list(row) != list(row.values()))

    def letter(self, text: str) -> Iterator[Indicator]:
        letter = Letter()
        letter.read(text)
        return self.entries((1, each.entry()) for each in letter.weigh())

    def mails(self, text: str) -> Iterator[Indicator]:
        """Reads a saved mail, or each mail of an mbox file."""
        if len(text) > mime.MAX_BYTES:
            raise Unreadable(f"The mail is larger than the limit of {mime.MAX_BYTES // 2**20} MiB.")
        text = without_preamble(re.sub(r"\r\n?", "\n", text))
        for source in _NEXT_MAIL.split(text) if text.startswith("From ") else [text]:
            yield from self.mail(mime.parse(mime.with_blank_line(source)))

    def mail(self, message: Message) -> Iterator[Indicator]:
        def read_list(data: bytes) -> Iterator[Indicator]:
            return self.file(io.BytesIO(data), _MAX_ATTACHED_LIST, is_attached=True)

        for found in MailReader(message).entries(read_list):
            yield from self.entries([(1, found)]) if isinstance(found, Entry) else [found]
