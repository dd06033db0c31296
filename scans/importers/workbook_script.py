"""Reads a workbook from standard input, and writes its sheet of names as tab-separated text. See `workbooks.py`."""

import csv
import re
import resource
import sys
from contextlib import suppress
from itertools import islice
from typing import Any, NoReturn

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_LIMITS = {resource.RLIMIT_AS: 2**30, resource.RLIMIT_FSIZE: 2**28, resource.RLIMIT_CORE: 0}
_REFUSED = 3
_SAMPLE_ROWS = 200
_NAME = re.compile(r"[^\s@]{1,250}\.[^\W\d]\S*")
_TITLE = re.compile(r"dom\w+[ _-]?(name)?|fqdn|url", re.I)


def _refuse(message: str) -> NoReturn:
    sys.stderr.buffer.write(message.encode(errors="replace"))
    sys.exit(_REFUSED)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).split())


def _rank(sheet: CalamineSheet) -> tuple[bool, bool]:
    """Ranks a sheet by whether it holds names, and then by whether it has a title for them."""
    cells = [_text(cell) for row in islice(sheet.iter_rows(), _SAMPLE_ROWS) for cell in row if cell]
    return any(map(_NAME.fullmatch, cells)), any(map(_TITLE.fullmatch, cells))


def _sheet_of_names(workbook: CalamineWorkbook) -> CalamineSheet:
    shown = [
        workbook.get_sheet_by_name(each.name)
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    ranks = [(sheet, _rank(sheet)) for sheet in shown if sheet.start is not None]
    if not ranks:
        _refuse("The workbook is empty.")
    best = max(rank for _, rank in ranks)
    first, *others = [sheet for sheet, rank in ranks if rank == best]
    if others:
        _refuse(f'The names could be on sheet "{first.name}" or "{others[0].name}". Hide or delete the other sheets.')
    return first


def main() -> None:
    for limit, value in _LIMITS.items():
        with suppress(ValueError, OSError):  # a lower limit is in force, or the system has none of this kind
            resource.setrlimit(limit, (value, value))
    try:
        sheet = _sheet_of_names(CalamineWorkbook.from_filelike(sys.stdin.buffer))
    except CalamineError as error:
        _refuse(f"It is not a workbook that can be read ({error}). Save it as CSV.")
    margin = [""] * sheet.start[1] if sheet.start else []  # keeps the columns' numbers
    # The byte order mark overrules an encoding that the user named.
    with open(sys.stdout.fileno(), "w", encoding="utf-8-sig", newline="", closefd=False) as out:
        csv.writer(out, delimiter="\t").writerows([*margin, *map(_text, row)] for row in sheet.iter_rows())


if __name__ == "__main__":
    main()
