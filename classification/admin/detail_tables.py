from collections.abc import Sequence
from typing import Any, NamedTuple


class DetailTable(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    open: bool = False
    date: str = ""  # if an earlier scan than the latest measured it
