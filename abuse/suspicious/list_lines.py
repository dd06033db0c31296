"""Reads a list that has no header, line by line."""

import re
from collections.abc import Iterable, Iterator

from abuse.suspicious.blocklists import AdblockRules, blocked_names
from abuse.suspicious.indicators import Entry, join_spaced_dots
from abuse.suspicious.prose import find_mentions
from scans.importers.cells import is_filler, split_rows
from scans.importers.rows import Line

_PLAIN = re.compile(r"[\w.-]+|https?://[^\s,;\"']+")
_BULLET = re.compile(r"^([-*•]|\d+[.)])\s+")
_COMMENT = re.compile(r"\s(#|//)")
_URL = re.compile(r"\[?h[tx]{2}ps?\W", re.I)
_NEXT_URL = re.compile(rf"[,;](?={_URL.pattern})", re.I)
_DOTTED = re.compile(r"[.。]\W?[^\W\d]|\Wdot\W|://", re.I)
_SEPARATOR = re.compile(r'\t|(?<=")[,;]|[,;|](?=\S)')


def read_lines(lines: Iterable[Line], *, typed: bool) -> Iterator[tuple[int, Entry]]:
    adblock = AdblockRules()
    for number, text in lines:
        line = text.strip()
        if is_filler(text) or adblock.add(number, line):
            continue
        if _PLAIN.fullmatch(line):
            yield number, Entry(line.removeprefix("."))  # as Squid's lists write a name with its hosts
        elif (names := blocked_names(line)) is not None:
            yield from ((number, Entry(name)) for name in names)
        else:
            yield from ((number, entry) for entry in _entries(line, typed))
    yield from ((number, Entry(place)) for number, place in adblock)


def _entries(line: str, typed: bool) -> list[Entry]:
    line = _COMMENT.split(_BULLET.sub("", join_spaced_dots(line)))[0].strip()
    if cells := _reported_cells(line):
        return [Entry(cell) for cell in cells]
    words = _NEXT_URL.sub(" ", line).split()
    has_remarks = not all(map(_DOTTED.search, words))
    is_one_path = line.count(" ") == 1 and not has_remarks and not _URL.match(words[-1])
    if is_one_path and not typed and _URL.match(line):
        return [Entry(line)]  # feeds list paths with a space in them
    if (has_remarks or "](" in line) and (mentions := find_mentions(line)):
        return [each.entry() for each in mentions]
    if has_remarks and "@" in line:  # a mailbox with a label is a contact
        return [Entry(line, left_out="it is somebody's mailbox")]
    pieces = []
    for word in words:
        for piece in [word] if "/" in word else re.split("[,;|]", word):  # a URL may hold commas
            piece = piece.lstrip("<\"'“‘`").rstrip(",;>\"'”’`")
            piece = piece[1:-1] if piece.startswith("(") and piece.endswith(")") else piece
            if re.search(r"[.。].|\Wdot\W", piece, re.I):
                pieces.append(piece)
    return [Entry(piece) for piece in pieces or [line]]


def _reported_cells(line: str) -> list[str]:
    """Reads a row of a table without titles. Its first URL is the entry, and later ones are references."""
    separator = _SEPARATOR.search(line)
    if not separator:
        return []
    is_inside_url = "/" in line[: separator.start()] and separator[0] != "\t" and not line.startswith('"')
    if is_inside_url and not _NEXT_URL.search(line):
        return []
    [(_, row)] = split_rows([(0, line)], separator[0])
    cells = [cell.strip() for cell in row if cell.strip()]
    places = [cell for cell in cells if _DOTTED.search(cell) and " " not in cell and "@" not in cell.partition("/")[0]]
    if not places or all(map(_DOTTED.search, cells)):
        return []
    first = cells.index(places[0])
    names = [places[0]]
    for cell in cells[first + 1 :]:
        if cell not in places or "/" in cell + places[0]:
            break
        names.append(cell)
    return names
