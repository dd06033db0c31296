"""Keeps a single domain from showing in the open statistics, alone or as a difference between figures.

Counts are first held, and all that is published follows from the held counts. So a published figure changes, appears
or goes only when some count has moved by a whole group. Merging and rounding then hide what is left of a total.
"""

from collections.abc import Mapping

GROUP = 10  # not a setting: figures published under two sizes could be set against each other
OTHER = "other:"

Held = dict[str, dict[str, int]]  # by measure, then by "STATE:VALUE"


def hold(before: Mapping[str, int], counts: Mapping[str, int]) -> dict[str, int]:
    """Keeps each count as it was until it has moved by a whole group. A new count starts from 0."""
    held = {}
    for key in sorted({*before, *counts}):
        old, new = before.get(key, 0), counts.get(key, 0)
        count = new if abs(new - old) >= GROUP else old
        if count:
            held[key] = count
    return held


def rounded(count: int) -> int:
    return (count + GROUP // 2) // GROUP * GROUP if count >= GROUP else 0


def disclose(held: Mapping[str, int], total: int | None) -> dict[str, int]:
    """Gives the figures that may be published. Small counts are merged, or dropped if bars overlap (no `total`)."""
    groups = {key: count for key, count in held.items() if count >= GROUP and key != OTHER}
    if total is not None:
        groups[OTHER] = total - sum(groups.values())
    return {key: rounded(count) for key, count in groups.items() if rounded(count)}
