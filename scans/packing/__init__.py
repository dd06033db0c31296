"""Packs an observation's JSON, so that a rescan stores little more than what has changed.

`timings` takes out the numbers that differ in every scan. `deltas` writes what is left, the outline, as the difference
from an earlier outline, its baseline. `baselines` stores those. reports.export.sql_unpacking reads the same formats.
"""

from scans.packing import deltas, timings


def unpack(data: str, numbers: str | None, baseline: str | None) -> str:
    """Gives the JSON that was stored, from an observation's `data` and `timings` and its baseline's text."""
    if baseline is None:
        return data
    return timings.put_back(deltas.apply(data, baseline), numbers or "")
