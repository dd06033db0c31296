"""Plain lists, and tables with any separator. The layout is worked out from the first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from scans.importers.cells import SEPARATORS, is_filler, split_rows
from scans.importers.dates import parse_date
from scans.importers.fields import RawRow, to_rows
from scans.importers.rows import Hints, Line, NameParser, OnBadRow, Row, Unreadable, quote
from scans.importers.titles import columns_by_field, detail_columns, fold
from scans.probes.names import BadName

_WRAPPING = " \t\xa0\"'“”‘’"
_COMMENT = re.compile(r"\s+(#|//|; ).*")
_SEPARATOR = re.compile(r"[\s,;|]+")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
_HEADER_WITHIN = 30  # lines that are not filler
_MAX_NAMED_TITLES = 3  # rows with a name that may stand above the header


@dataclass(frozen=True, slots=True)
class _Layout:
    separator: str
    header_line: int  # 0 for none
    titles: list[str]
    named_above: dict[int, list[str]]  # by line: the rows above the header that hold a name
    rows: list[list[str]]  # the sample below the header
    hits: Counter[int]  # by column: how many of its cells are names

    @property
    def score(self) -> tuple[int, int]:
        """Ranks a layout by the names in its best column, and then by its known titles."""
        return max(self.hits.values(), default=0) + bool(self.titles), len(columns_by_field(self.titles))


def read_table(
    head: list[Line], lines: Iterable[Line], origin: str | None, hints: Hints, on_bad_row: OnBadRow, notes: list[str]
) -> Iterator[Row]:
    """Reads the rows of `lines`, in the layout that fits `head` best. `head` is a copy of the first lines."""
    names = NameParser(origin)
    layout = _best_layout(head, names, hints)
    if origin and not layout.hits and not _best_layout(head, NameParser(None), hints).hits:
        names = NameParser(origin, bare=True)
        layout = _best_layout(head, names, hints)
    records_above = {number for number, cells in layout.named_above.items() if _is_record(cells, layout.titles, names)}
    for number in sorted(layout.named_above.keys() - records_above):
        notes.append(f"Line {number} stands above the header, so it was read as a title and not as a domain.")
    body = ((number, text) for number, text in lines if number > layout.header_line or number in records_above)
    if _is_list(layout, names, hints):
        return _read_list(body, names, on_bad_row)
    column = _name_column(layout, hints)
    details = detail_columns([] if hints.names_only else layout.titles, column)
    if not layout.titles and not hints.names_only:
        notes.append(f"There is no header, so only the names in column {column + 1} were read.")
    unused = [title for index, title in enumerate(layout.titles) if title.strip() and index not in (column, *details)]
    if unused and not hints.names_only:
        notes.append(f"These columns were not used: {', '.join(map(quote, unused[:12]))}.")
    return to_rows(_records(body, layout, column, details, names, on_bad_row), hints, on_bad_row)


def _best_layout(head: list[Line], names: NameParser, hints: Hints) -> _Layout:
    return max((_layout(head, separator, names, hints) for separator in SEPARATORS), key=lambda each: each.score)


def _layout(head: list[Line], separator: str, names: NameParser, hints: Hints) -> _Layout:
    rows = list(split_rows(head, separator))
    header_line = 0
    titles: list[str] = []
    best = 0  # how many titles of the best header so far are known
    seen = 0  # rows that are not filler
    named = 0  # rows with a name, since that header
    named_rows: dict[int, list[str]] = {}
    for number, cells in rows:
        filler = is_filler(separator.join(cells))
        holds_name = not filler and any(names.fits(cell) for cell in cells)
        # Among bare labels a title looks like a name, and "name" and "host" are top-level domains.
        if (not names.bare and not holds_name) or (names.bare and not named and (len(cells) > 1 or not seen)):
            known = len(columns_by_field(cells)) + any(fold(cell) == fold(hints.column) != "" for cell in cells)
            prose = filler or (separator == " " and known < len(cells))
            is_better = known > max(best, prose) or (known == best > prose and not named)
            if is_better and (not named or (not prose and _outranks_names(cells, named, hints))):
                header_line = number
                titles = cells
                best = known
                named = 0
                holds_name = False
        seen += not filler
        named += holds_name
        if holds_name:
            named_rows[number] = cells
        if named > (1 if names.bare else _MAX_NAMED_TITLES) or seen > _HEADER_WITHIN:
            break
    named_above = {number: cells for number, cells in named_rows.items() if number < header_line and not names.bare}
    sample = [cells for number, cells in rows if number > header_line and not is_filler(separator.join(cells))]
    hits = Counter(index for cells in sample for index, cell in enumerate(cells[:200]) if _is_name(cell, names))
    return _Layout(separator, header_line, titles, named_above, sample, hits)


def _outranks_names(cells: list[str], names_above: int, hints: Hints) -> bool:
    """Is this row so clearly a header that the rows with names above it do not start the table?"""
    titles = [fold(cell) for cell in cells if cell.strip()]
    if len(titles) == 1:
        return names_above == 1 and titles[0].startswith(("dom", "fqdn"))
    return "name" in columns_by_field(cells) or fold(hints.column) in filter(None, titles)


def _is_record(cells: list[str], titles: list[str], names: NameParser) -> bool:
    """Is a row above the header one of the table's own, as happens when a file is sorted with its header?"""
    columns = {field: found[0] for field, found in columns_by_field(titles).items()}
    if "name" not in columns or len(cells) != len(titles) or sum(bool(cell.strip()) for cell in cells) < 2:
        return False
    if "registered_at" in columns and (date := cells[columns["registered_at"]].strip()):
        try:
            parse_date(date, "dmy")
        except ValueError:
            return False
    return _is_name(cells[columns["name"]], names)


def _is_name(cell: str, names: NameParser) -> bool:
    return names.fits(cell.strip(_WRAPPING)) and (not names.bare or any(letter.isalpha() for letter in cell))


def _is_list(layout: _Layout, names: NameParser, hints: Hints) -> bool:
    """Is it one name a line, or names that are merely strung together, and no table?"""
    if hints.column or sum(bool(title.strip()) for title in layout.titles) > 1:
        return False
    rows = [[cell for cell in cells if cell.strip()] for cells in layout.rows]
    widths = [len(cells) for cells in rows if any(_is_name(cell, names) for cell in cells)]
    if widths.count(1) * 2 >= len(widths):
        return True
    words = [_SEPARATOR.split(" ".join(cells).strip()) for cells in rows]
    widths = [len(each) for each in words if all(_is_name(word, names) for word in each)]
    return len(widths) * 2 > len(rows) and (len(widths) == 1 or len(set(widths)) > 1)


def _name_column(layout: _Layout, hints: Hints) -> int:
    if hints.column:
        titles = [fold(title) for title in layout.titles]
        if fold(hints.column) in titles:
            return titles.index(fold(hints.column))
        if hints.column.isdecimal() and 0 < int(hints.column) <= max(map(len, layout.rows), default=0):
            return int(hints.column) - 1
        raise Unreadable(f"It has no column {quote(hints.column)}.")
    fields = columns_by_field(layout.titles)
    titled = fields.pop("name", [])
    for column in titled:
        if layout.hits[column] or fold(layout.titles[column]).startswith("dom"):
            return column
    taken = {column for columns in fields.values() for column in columns}  # a registrar may be called Names.example
    hits = {column: count for column, count in layout.hits.items() if column not in taken}
    likely = sorted(column for column, count in hits.items() if count * 2 > max(hits.values()))
    if len(likely) > 1:
        raise Unreadable(
            f"Columns {likely[0] + 1} and {likely[1] + 1} both hold domain names. "
            f'Give one of them the title "domain", or say which to read: --column {likely[0] + 1}.'
        )
    if not likely and not titled:
        raise Unreadable('No column holds domain names. If one does, give it the title "domain", or use --column.')
    return (likely or titled)[0]


def _read_list(lines: Iterable[Line], names: NameParser, on_bad_row: OnBadRow) -> Iterator[Row]:
    for number, text in lines:
        try:
            yield Row(names.read(text))
        except BadName:
            if not is_filler(text):
                yield from _untidy_line(number, text, names, on_bad_row)


def _untidy_line(number: int, text: str, names: NameParser, on_bad_row: OnBadRow) -> list[Row]:
    bare = _BULLET.sub("", _COMMENT.sub("", " ".join(text[:65536].split()))).strip(_WRAPPING + ",;|")
    pieces = [piece.strip(_WRAPPING) for piece in _SEPARATOR.split(bare)]
    if len(text) <= 65536 and not names.bare and all(map(names.fits, pieces)):
        return [Row(names.read(piece)) for piece in pieces]
    try:
        return [Row(names.read(bare))]
    except BadName as error:
        on_bad_row(number, f"{quote(bare or text)}: {error}")
        return []


def _records(
    lines: Iterable[Line], layout: _Layout, column: int, details: list[int], names: NameParser, on_bad_row: OnBadRow
) -> Iterator[RawRow]:
    date, registrar, status, contact, *holder_columns = details
    width = max(column, *details) + 1
    for number, cells in split_rows(lines, layout.separator):
        cells += [""] * max(width - len(cells), 1)  # a missing field has the column -1, so that one must be empty
        if cells[0].startswith("#") and is_filler(",".join(cells)):
            continue
        text = cells[column].strip(_WRAPPING)
        try:
            name = names.read(text)
        except BadName as error:
            if not is_filler(",".join(cells)) and cells[: len(layout.titles) or None] != layout.titles:
                on_bad_row(number, f"{quote(text)}: {error}" if text else f"column {column + 1} has no name")
            continue
        holder = [cells[index] for index in holder_columns] if holder_columns else ()
        yield RawRow(number, name, cells[date], cells[registrar], cells[status], cells[contact], holder)
