"""Lays out an object's neighbourhood in columns, each depending on the next. A crowd becomes one box."""

from dataclasses import dataclass, field
from itertools import groupby

from reports.map.names import captions
from reports.map.reading import COUNT_LIMIT, SOURCES, Link, MapView, Thing, plural
from reports.map.sightings import DOMAIN
from reports.models.map import Kind

_PER_KIND = 5
_FURTHER = 12
ROW = 52  # pixels; reports.css gives the boxes the height that goes with it


@dataclass(slots=True)
class Box:
    kind: str
    thing: Thing | None = None  # None for a crowd
    caption: str = ""
    url: str = ""

    @property
    def kind_label(self) -> str:
        return str(Kind(self.kind).label) if self.thing else plural(self.kind)


@dataclass(slots=True)
class Column:
    role: str
    heading: str
    boxes: list[Box]
    curves: list[str] = field(default_factory=list)  # SVG paths that lead here, 100 units wide


@dataclass(frozen=True, slots=True)
class Drawing:
    columns: list[Column]
    height: int


def amount(count: int) -> str:
    return f"over {COUNT_LIMIT:,}" if count > COUNT_LIMIT else f"{count:,}"


def _users(view: MapView, thing: Thing) -> list[Box]:
    boxes = []
    for kind in SOURCES[thing.kind]:
        links = view.users(thing, kind, limit=_PER_KIND + 2)
        if len(links) <= _PER_KIND + 1:
            boxes += [Box(kind, link.source) for link in links]
        else:
            boxes += [Box(kind, link.source) for link in links[:_PER_KIND]]
            boxes.append(Box(kind, caption=f"{amount(view.count_users(thing, kind))} in all"))
    return boxes


def _targets(links: list[Link], per_kind: int) -> list[Box]:
    boxes = []
    for kind, group in groupby(dict.fromkeys(link.target for link in links), lambda thing: thing.kind):
        things = list(group)
        shown = things if len(things) <= per_kind + 1 else things[:per_kind]
        boxes += [Box(kind, thing) for thing in shown]
        if len(shown) < len(things):
            boxes.append(Box(kind, caption=f"{len(things)} in all"))
    return boxes


def draw(view: MapView, thing: Thing) -> Drawing:
    needs = view.needs(thing)
    users, near = _users(view, thing), _targets(needs, _PER_KIND)
    places = {box.thing: place for place, box in enumerate(near) if box.thing}
    # The registration that a server's name is under is on that server's own page.
    onward = [link for link in view.needs(*places) if DOMAIN not in (link.source.kind, link.target.kind)]
    onward.sort(key=lambda link: places[link.source])
    further = {each: place for place, each in enumerate(dict.fromkeys(link.target for link in onward))}
    further = {each: place for each, place in further.items() if place < _FURTHER}
    columns = [
        Column("users", "Depends on it", users),
        Column("centre", "", [Box(thing.kind, thing)]),
        Column("needs", "It depends on", near),
        Column("further", "And those on", [Box(each.kind, each) for each in further]),
    ]
    edges = [
        [(place, 0) for place in range(len(users))],
        [(0, place) for place in range(len(near))],
        [(places[link.source], further[link.target]) for link in onward if link.target in further],
    ]
    height = ROW * max(len(column.boxes) for column in columns)

    def middle(column: Column, place: int) -> float:
        return (height - ROW * len(column.boxes)) / 2 + ROW * (place + 0.5)

    for left, right, pairs in zip(columns, columns[1:], edges, strict=False):
        ends = ((middle(left, start), middle(right, end)) for start, end in pairs)
        right.curves = [f"M0 {start:g}C50 {start:g} 50 {end:g} 100 {end:g}" for start, end in ends]
    boxes = [box for column in columns for box in column.boxes]
    names = captions([box.thing for box in boxes if box.thing])
    for box in boxes:
        box.caption = names[box.thing] if box.thing else box.caption
    return Drawing([column for column in columns if column.boxes], height)
