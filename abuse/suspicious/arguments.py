"""Reads the arguments of `zonewatch report`, each of which is a name, a URL or a file."""

import io
import os
from collections.abc import Iterable, Iterator

from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import read_indicators
from abuse.suspicious.reporting import UNREADABLE, ReportingResult
from scans.importers.rows import Unreadable

_FILE_ENDINGS = (
    ".txt",
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".xlsx",
    ".gz",
    ".bz2",
    ".eml",
)  # none is a top-level domain


def read_arguments(arguments: Iterable[str], outcome: ReportingResult) -> Iterator[Indicator]:
    """Yields what the arguments name, and notes bad entries in `outcome`. Raises Unreadable, naming the argument."""
    for argument in arguments:
        try:
            if _is_file(argument):
                yield from read_indicators(argument, outcome.bad_row, typed=True, on_left_out=outcome.left_out)
            else:
                text = io.BytesIO(os.fsencode(argument))
                yield from read_indicators(
                    text, lambda _, cause: outcome.drop(UNREADABLE, cause), typed=True, on_left_out=outcome.left_out
                )
        except Unreadable as error:
            raise Unreadable(f"{argument}: {error}") from None


def _is_file(argument: str) -> bool:
    """Is it meant as a file? A mistyped path must fail, and not be reported as a name."""
    if argument == "-" or argument.startswith(("/", "./", "../")):
        return True
    if os.path.exists(argument) and not os.path.isdir(argument):
        return True
    folder = argument.rpartition("/")[0]
    has_host = any(character in folder for character in ".:[")
    return argument.lower().endswith(_FILE_ENDINGS) and not has_host
