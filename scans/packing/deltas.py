"""Writes a text as its difference from a baseline.

Both are cut into pieces at each comma. A delta lists the text's pieces, with a range in place of each run that the
baseline has too. Its own steps are numbered on from the baseline's, so a new piece that recurs is spelled out once.
Whatever has no comma in it stands whole in one of the two, where a search finds it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

COPY = "\x02"  # starts a range, such as 0-12. JSON holds no control characters


def _copy(start: int, end: int) -> str:
    return f"{COPY}{start}-{end}"


def _bounds(copy: str) -> tuple[int, int]:
    start, end = copy[1:].split("-")
    return int(start), int(end)


def whole(baseline: str) -> str:
    """Gives the delta of a text that equals its baseline."""
    return _copy(0, baseline.count(",") + 1)


def between(baseline: str, text: str) -> str:
    if text == baseline:
        return whole(baseline)
    return ",".join(_steps(baseline.split(","), text.split(",")))


def _steps(old: list[str], new: list[str]) -> Iterator[str]:
    places = defaultdict(list)
    for place, piece in enumerate(old):
        places[piece].append(place)
    done = end = 0
    while done < len(new):
        if found := places.get(new[done]):
            # Most often the text goes on just behind the last run.
            start = end = found[bisect_left(found, end) % len(found)]
            while end < len(old) and done < len(new) and old[end] == new[done]:
                end += 1
                done += 1
            step = _copy(start, end)
        else:
            step = new[done]
            done += 1
            places[step].append(len(old))
        old.append(step)
        yield step


def apply(delta: str, baseline: str) -> str:
    old = f"{baseline},{delta}".split(",")
    pieces = []
    for step in delta.split(","):
        if step.startswith(COPY):
            start, end = _bounds(step)
            pieces += old[start:end]
        else:
            pieces.append(step)
    return ",".join(pieces)


def copied(delta: str) -> set[int]:
    """Gives the places of the pieces that the delta copies."""
    ranges = (range(*_bounds(step)) for step in delta.split(",") if step.startswith(COPY))
    return set().union(*ranges)


def filled(baseline: str) -> set[int]:
    """Gives the places of the pieces that are not empty."""
    return {place for place, piece in enumerate(baseline.split(",")) if piece}


def emptied(baseline: str, places: set[int]) -> str:
    """Empties these pieces. The others keep their places, so a delta that needs none of these stays right."""
    return ",".join("" if place in places else piece for place, piece in enumerate(baseline.split(",")))
