"""Lays out an object's neighbourhood in columns, each depending on the next. Long lists become one box."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from reports.map.extraction import DOMAIN
from reports.map.names import captions
from reports.map.reading import COUNT_LIMIT, SOURCES, Edge, MapView, Node, plural
from reports.models.map import NodeKind

_PER_KIND = 5
_FURTHER = 12
ROW = 52  # pixels; reports.css gives the boxes the height that goes with it


@dataclass(slots=True)
class Box:
    kind: str
    node: Node | None = None  # None for the box that stands for a long list
    caption: str = ""
    url: str = ""
    label: str = ""  # for a kind that the map does not store

    @property
    def kind_label(self) -> str:
        return self.label or (str(NodeKind(self.kind).label) if self.node else plural(self.kind))


@dataclass(slots=True)
class BoxColumn:
    role: str
    heading: str
    boxes: list[Box]
    curves: list[str] = field(default_factory=list)  # SVG paths that lead here, 100 units wide


@dataclass(frozen=True, slots=True)
class Drawing:
    columns: list[BoxColumn]
    height: int


def amount(count: int) -> str:
    return f"over {COUNT_LIMIT:,}" if count > COUNT_LIMIT else f"{count:,}"


def _users(view: MapView, node: Node) -> list[Box]:
    boxes = []
    for kind in SOURCES[node.kind]:
        links = view.users(node, kind, limit=_PER_KIND + 2)
        if len(links) <= _PER_KIND + 1:
            boxes += [Box(kind, link.source) for link in links]
        else:
            boxes += [Box(kind, link.source) for link in links[:_PER_KIND]]
            boxes.append(Box(kind, caption=f"{amount(view.count_users(node, kind))} in all"))
    return boxes


def _targets(links: list[Edge], per_kind: int) -> list[Box]:
    boxes = []
    for kind, group in groupby(dict.fromkeys(link.target for link in links), lambda node: node.kind):
        nodes = list(group)
        shown = nodes if len(nodes) <= per_kind + 1 else nodes[:per_kind]
        boxes += [Box(kind, node) for node in shown]
        if len(shown) < len(nodes):
            boxes.append(Box(kind, caption=f"{len(nodes)} in all"))
    return boxes


def draw(view: MapView, node: Node, indicators: Sequence[Box] = ()) -> Drawing:
    needs = view.needs(node)
    users = _users(view, node)
    near = [*_targets(needs, _PER_KIND), *indicators]
    places = {box.node: place for place, box in enumerate(near) if box.node}
    # The registration that a server's name is under is on that server's own page.
    onward = [link for link in view.needs(*places) if DOMAIN not in (link.source.kind, link.target.kind)]
    onward.sort(key=lambda link: places[link.source])
    targets = list(dict.fromkeys(link.target for link in onward))
    further = {target: place for place, target in enumerate(targets[:_FURTHER])}
    columns = [
        BoxColumn("users", "Depends on it", users),
        BoxColumn("centre", "", [Box(node.kind, node)]),
        BoxColumn("needs", "It depends on", near),
        BoxColumn("further", "And those on", [Box(each.kind, each) for each in further]),
    ]
    edges = [
        [(place, 0) for place in range(len(users))],
        [(0, place) for place in range(len(near))],
        [(places[link.source], further[link.target]) for link in onward if link.target in further],
    ]
    return lay_out(columns, edges)


def lay_out(columns: list[BoxColumn], edges: Sequence[Sequence[tuple[int, int]]]) -> Drawing:
    """Joins each column to the next. An edge is the places of its two boxes."""
    height = ROW * max(len(column.boxes) for column in columns)

    def middle(column: BoxColumn, place: int) -> float:
        return (height - ROW * len(column.boxes)) / 2 + ROW * (place + 0.5)

    for left, right, pairs in zip(columns, columns[1:], edges, strict=False):
        ends = ((middle(left, start), middle(right, end)) for start, end in pairs)
        right.curves = [f"M0 {start:g}C50 {start:g} 50 {end:g} 100 {end:g}" for start, end in ends]
    boxes = [box for column in columns for box in column.boxes]
    names = captions([box.node for box in boxes if box.node])
    for box in boxes:
        box.caption = names[box.node] if box.node else box.caption
    return Drawing([column for column in columns if column.boxes], height)
