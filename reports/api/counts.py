"""The dashboards' figures."""

from datetime import date, datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from reports.counts.freshness import current_snapshot
from reports.counts.measures import measures
from reports.counts.reading import Scope, figures
from reports.models import Snapshot
from reports.models.counts import TallyState
from scans.access.api import Needs
from scans.importers.reading import zone_name
from scans.importers.rows import Unreadable
from scans.models import Zone

router = Router(tags=["dashboards"])


class Count(Schema):
    state: TallyState
    value: str = Field(description="Empty unless the state is `value`. True, false and numbers are written as JSON.")
    domains: int


class Counts(Schema):
    day: date
    counted_at: datetime
    counts: list[Count]


def _zone_id(zone: str) -> int:
    try:
        return Zone.objects.get(name=zone_name(zone)).pk
    except (Unreadable, Zone.DoesNotExist):
        raise HttpError(400, "There is no such zone.") from None


@router.get("/counts", response=Counts, auth=Needs("read", "reports.view_snapshot"))
def read_counts(
    request: HttpRequest,
    measure: str = "domains",
    on: date | None = None,
    zone: str | None = None,
    registrar: str | None = None,
    product: str = "",
) -> dict[str, Any]:
    """One chart: a label, `findings` or `domains`. With `product`, the versions of that value of the label."""
    if measure not in measures():
        raise HttpError(400, f"There is no such measure. Choose from: {', '.join(sorted(measures()))}.")
    name = measures()[measure].versions if product else measure
    if not name:
        raise HttpError(400, f"{measure} has no versions.")
    scope = Scope(None if zone is None else _zone_id(zone), registrar)
    snapshot = current_snapshot()
    if on:
        snapshot = Snapshot.objects.filter(day=on).first()
    if not snapshot:
        raise HttpError(404, "The zone was not counted on that day." if on else "The zone has not been counted yet.")
    found = figures(scope, [name], [snapshot.day], product)[name][snapshot.day]
    counts = [{"state": cell.state, "value": cell.value, "domains": count} for cell, count in found.most_common()]
    return {"day": snapshot.day, "counted_at": snapshot.taken_at, "counts": counts}
