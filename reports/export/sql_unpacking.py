"""Unpacks observations in PostgreSQL's SQL, as scans.packing does in Python."""

from scans.packing.deltas import COPY
from scans.packing.timings import DATE, DURATION, MARK, TIME


def outline(row: str) -> str:
    """Builds the expression for an observation's JSON, perhaps with marks in place of its timings."""
    start, end = (f"split_part(substr(step, 2), '-', {part})::int" for part in (1, 2))
    copied = f"array_to_string(b.pieces[{start} + 1 : {end}], ',')"
    pieces = f"SELECT string_to_array(text || ',' || {row}.data, ',') AS pieces FROM scans_baseline"
    # The offset has the baseline cut up only once.
    return f"""CASE WHEN {row}.baseline_id IS NULL THEN {row}.data ELSE (
        SELECT string_agg(CASE WHEN ascii(step) = {ord(COPY)} THEN {copied} ELSE step END, ',' ORDER BY place)
        FROM ({pieces} WHERE id = {row}.baseline_id OFFSET 0) b,
            unnest(string_to_array({row}.data, ',')) WITH ORDINALITY AS steps (step, place)
    ) END"""


def _decimal(milliseconds: str) -> str:
    return f"regexp_replace(({milliseconds} * 0.001)::text, '0{{1,2}}$', '')"


def unpacked(row: str) -> str:
    """Builds the expression for an observation's JSON, as text."""
    # No number goes before the first piece.
    pieces = f"""SELECT place, piece, CASE WHEN place > 1 THEN left(piece, 1) END AS form,
            coalesce(nullif(listed, ''), '0')::numeric AS number
        FROM unnest(string_to_array({outline(row)}, chr({ord(MARK)})), string_to_array(',' || {row}.timings, ','))
            WITH ORDINALITY AS pieces (piece, listed, place)
        WHERE piece IS NOT NULL"""
    clock = f"coalesce(sum(number) FILTER (WHERE form = '{TIME}') OVER (ORDER BY place), 0)"
    moment = "to_timestamp(div(clock, 1000) + number) AT TIME ZONE 'UTC'"
    value = f"""CASE form WHEN '{TIME}' THEN {_decimal("clock")} WHEN '{DURATION}' THEN {_decimal("number")}
        WHEN '{DATE}' THEN to_char({moment}, 'Dy, DD Mon YYYY HH24:MI:SS "GMT"') ELSE number::text END"""
    return f"""CASE WHEN {row}.baseline_id IS NULL THEN {row}.data ELSE (
        SELECT string_agg(CASE WHEN place = 1 THEN piece ELSE {value} || substr(piece, 2) END, '' ORDER BY place)
        FROM (SELECT *, {clock} AS clock FROM ({pieces}) p) timed
    ) END"""
