"""The map. An object goes in the query, since a network's name holds a slash."""

from datetime import date, datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from reports.map import hubs
from reports.map.names import stored_name
from reports.map.reading import COUNT_LIMIT, Edge, MapView, Node
from reports.models.map import NodeKind
from scans.access.api import Needs, Page

router = Router(tags=["map"])
_MAP = Needs("read", "reports.view_relation")


class NodeQuery(Schema):
    kind: NodeKind
    name: str = Field(max_length=255)
    on: date | None = Field(None, description="As it was at the end of this day, in UTC.")

    def find(self) -> tuple[MapView, Node]:
        if self.on and self.on > timezone.now().date():
            raise HttpError(400, "That day is still to come.")
        view = MapView(self.on)
        node = Node(self.kind.value, stored_name(self.name))
        if not view.exists(node):
            raise HttpError(404, "No scan that is still kept has seen that object.")
        return view, node


class NamePaging(Schema):
    cursor: str = Field("", max_length=255, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1000)


class NodeOut(Schema):
    kind: NodeKind
    name: str


class RelationOut(Schema):
    """The source depends on the target."""

    source: NodeOut
    target: NodeOut
    first_seen: datetime | None = Field(description="Null if that was before the oldest data that is kept.")
    last_seen: datetime
    ended_at: datetime | None


class ObjectOut(NodeOut):
    first_seen: datetime | None
    last_seen: datetime | None
    depends_on: list[RelationOut]
    history: list[RelationOut] = Field(description="Its last 100 relations, ended or not, whatever `on` is.")
    dependent_domains: int = Field(description=f"Directly or not. Counting stops at {COUNT_LIMIT:,}.")
    has_more_dependent_domains: bool


class Dependent(Schema):
    domain: str
    through: list[NodeOut] = Field(description="What the domain itself uses: the object, or a step towards it.")


class HubOut(NodeOut):
    domains: int


class Hubs(Schema):
    counted_at: datetime | None
    items: list[HubOut]


def _relations(links: list[Edge]) -> list[dict[str, Any]]:
    return [
        {"source": each.source._asdict(), "target": each.target._asdict()}
        | {"first_seen": each.first_seen, "last_seen": each.last_seen, "ended_at": each.ended_at}
        for each in links
    ]


@router.get("/map/object", response=ObjectOut, auth=_MAP)
def read_object(request: HttpRequest, query: Query[NodeQuery]) -> dict[str, Any]:
    """An object and what it depends on, now or on a date."""
    view, node = query.find()
    seen = view.seen(node)
    count = view.count_dependent_domains(node)
    return node._asdict() | {
        "first_seen": seen and seen.first_seen,
        "last_seen": seen and seen.last_seen,
        "depends_on": _relations(view.needs(node)),
        "history": _relations(view.changes(node)),
        "dependent_domains": min(count, COUNT_LIMIT),
        "has_more_dependent_domains": count > COUNT_LIMIT,
    }


@router.get("/map/dependents", response=Page[Dependent], auth=_MAP)
def list_dependents(request: HttpRequest, query: Query[NodeQuery], paging: Query[NamePaging]) -> dict[str, Any]:
    """The domains that depend on an object, directly or through their servers, by name."""
    view, node = query.find()
    found = list(view.dependent_domains(node, paging.cursor, paging.limit + 1).items())
    items = [{"domain": name, "through": [way._asdict() for way in ways]} for name, ways in found[: paging.limit]]
    return {"items": items, "next": found[-2][0] if len(found) > paging.limit else None}


@router.get("/map/relations", response=Page[RelationOut], auth=_MAP)
def list_relations(
    request: HttpRequest, query: Query[NodeQuery], of: NodeKind, paging: Query[NamePaging]
) -> dict[str, Any]:
    """The relations that lead straight to an object, from objects of the kind `of`."""
    view, node = query.find()
    found = view.users(node, of.value, paging.cursor, paging.limit + 1)
    following = found[-2].source.name if len(found) > paging.limit else None
    return {"items": _relations(found[: paging.limit]), "next": following}


@router.get("/map/hubs", response=Hubs, auth=_MAP)
def list_hubs(request: HttpRequest, kind: NodeKind | None = None) -> dict[str, Any]:
    """The 50 objects of each kind that most domains depend on, directly or not."""
    counted_at, top = hubs.top_hubs()
    return {
        "counted_at": counted_at,
        "items": [hub for each in ([kind] if kind else NodeKind) for hub in top.get(each, ())],
    }
