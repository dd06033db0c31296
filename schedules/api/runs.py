from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError

from scans.access.api import Needs, Page, Paging, actor, inline
from schedules import progress, runs
from schedules.choosing import domains_for_run
from schedules.models import Run
from schedules.scan_now import scan_now

router = Router(tags=["runs"])
_READ = Needs("read", "schedules.view_run")
_STEER = Needs("scan", "schedules.change_run")
RunKind = Annotated[Run.Kind, inline(Run.Kind)]
RunState = Annotated[Run.State, inline(Run.State)]


class RunIn(Schema):
    model_config = {"extra": "forbid"}  # a misspelt `types` must not start every scan

    names: list[str] = Field([], description="Domains that have been imported.")
    zone: str = Field("", description="Instead of names: every active domain of this zone.")
    types: list[str] | None = Field(None, description="Scan types. All of them by default.")
    urgent: bool = False


class RunFields(Schema):
    id: int
    kind: RunKind
    state: RunState
    started_by: str
    created_at: datetime
    finished_at: datetime | None
    total: int
    finished: int
    failed: int = Field(description="Of the finished: a probe or a classifier broke.")
    waiting_for: str = Field(description="Why it is not moving. Empty if nothing holds it up.")


class RunOut(RunFields):
    @staticmethod
    def resolve_waiting_for(run: Run) -> str:
        return progress.waiting_for(run)


class StartedRunOut(RunFields):
    left_out: list[str] = Field(description="What will not be scanned, because of a pause or an opt-out.")


@router.post("/runs", response={201: StartedRunOut}, auth=Needs("scan", "schedules.add_run"))
def start_run(request: HttpRequest, wanted: RunIn) -> Status[dict[str, Any]]:
    try:
        domains = domains_for_run(wanted.names, wanted.zone)
        started = scan_now(domains, actor(request), urgent=wanted.urgent, types=wanted.types)
    except ValueError as error:
        raise HttpError(400, f"Nothing was started: {error}.") from None
    return Status(201, dict(RunOut.from_orm(started.run), left_out=started.left_out))


@router.get("/runs", response=Page[RunOut], auth=_READ)
def list_runs(request: HttpRequest, paging: Query[Paging], state: RunState | None = None) -> dict[str, Any]:
    """Newest first."""
    found, cursor = paging.cut(Run.objects.filter(state=state) if state else Run.objects.all(), newest_first=True)
    return {"items": found, "next": cursor}


@router.get("/runs/{int:id}", response=RunOut, auth=_READ)
def read_run(request: HttpRequest, id: int) -> Run:
    return get_object_or_404(Run, pk=id)


def _steer(request: HttpRequest, pk: int, change: Callable[[Run, str], bool]) -> Run:
    run = get_object_or_404(Run, pk=pk)
    if not change(run, actor(request)):
        raise HttpError(409, f"The run is {run.state}.")
    return run


@router.post("/runs/{int:id}/pause", response=RunOut, auth=_STEER)
def pause_run(request: HttpRequest, id: int) -> Run:
    return _steer(request, id, runs.pause_run)


@router.post("/runs/{int:id}/resume", response=RunOut, auth=_STEER)
def resume_run(request: HttpRequest, id: int) -> Run:
    return _steer(request, id, runs.resume_run)


@router.post("/runs/{int:id}/cancel", response=RunOut, auth=_STEER)
def cancel_run(request: HttpRequest, id: int) -> Run:
    """Nothing more is sent. What was measured still gets its labels."""
    return _steer(request, id, runs.cancel_run)
