from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError

from scans.access.api import Needs, Page, Paging, actor, domain_or_404, inline
from schedules.crawls import blockers, steering, todo
from schedules.models import Crawl, CrawledPage

router = Router(tags=["crawls"])
_READ = Needs("read", "schedules.view_crawl")
_STEER = Needs("scan", "schedules.change_crawl")
CrawlState = Annotated[Crawl.State, inline(Crawl.State)]


class CrawlIn(Schema):
    model_config = {"extra": "forbid"}  # a misspelt limit must not be ignored

    url: str = Field(description="Where to start. A bare name stands for its http:// address.")
    max_pages: int | None = None
    max_depth: int | None = Field(None, description="In links from the start.")
    max_seconds: int | None = Field(None, description="Pauses and outages do not count.")


class CrawlOut(Schema):
    id: int
    domain: str
    url: str
    state: CrawlState
    ending: Crawl.Ending | None = Field(description="Why it finished.")
    started_by: str
    created_at: datetime
    finished_at: datetime | None
    max_pages: int
    max_depth: int
    max_seconds: int
    fetched: int = Field(description="Pages that were asked for, whatever the answer. Redirects are counted apart.")
    redirects: int
    flagged: int
    queued: int = Field(description="URLs that were found and have not been fetched.")
    waiting_for: str = Field(description="Why it is not moving. Empty if nothing holds it up.")

    @staticmethod
    def resolve_domain(crawl: Crawl) -> str:
        return crawl.domain.name

    @staticmethod
    def resolve_ending(crawl: Crawl) -> str | None:
        return crawl.ending or None

    @staticmethod
    def resolve_queued(crawl: Crawl) -> int:
        return todo.waiting(crawl)

    @staticmethod
    def resolve_waiting_for(crawl: Crawl) -> str:
        return blockers.waiting_for(crawl)


class CrawledPageOut(Schema):
    url: str
    collected_at: datetime
    depth: int
    end: str = Field(description="`reply`, or why there was none to use, such as `robots_denied` or `no_reply`.")
    status: int | None
    detail: str
    location: str = Field(description="Where it redirects.")
    title: str
    signals: list[str] = Field(description="The abuse signals that it fired.")

    @staticmethod
    def resolve_signals(page: CrawledPage) -> list[str]:
        return page.signals.split()


def _crawl(pk: int) -> Crawl:
    return get_object_or_404(Crawl.objects.unexpired(), pk=pk)


@router.post("/crawls", response={201: CrawlOut}, auth=Needs("scan", "schedules.add_crawl"))
def start_crawl(request: HttpRequest, wanted: CrawlIn) -> Status[Crawl]:
    """409 if a crawl of this URL is running or paused."""
    limits = wanted.model_dump(exclude={"url"}, exclude_none=True)
    try:
        return Status(201, steering.start(wanted.url, actor(request), **limits))
    except steering.InvalidCrawl as error:
        status = 409 if isinstance(error, steering.AlreadyCrawling) else 400
        raise HttpError(status, f"Nothing was started: {error}.") from None


@router.get("/crawls", response=Page[CrawlOut], auth=_READ)
def list_crawls(
    request: HttpRequest, paging: Query[Paging], state: CrawlState | None = None, domain: str = ""
) -> dict[str, Any]:
    """Newest first."""
    crawls = Crawl.objects.unexpired().select_related("domain").defer("journal")
    if state:
        crawls = crawls.filter(state=state)
    if domain:
        crawls = crawls.filter(domain=domain_or_404(domain))
    found, cursor = paging.cut(crawls, newest_first=True)
    return {"items": found, "next": cursor}


@router.get("/crawls/{int:id}", response=CrawlOut, auth=_READ)
def read_crawl(request: HttpRequest, id: int) -> Crawl:
    return _crawl(id)


@router.get("/crawls/{int:id}/pages", response=Page[CrawledPageOut], auth=_READ)
def list_crawled_pages(request: HttpRequest, id: int, paging: Query[Paging], flagged: bool = False) -> dict[str, Any]:
    """In the order in which they were fetched."""
    pages = _crawl(id).pages.all()
    found, cursor = paging.cut(pages.exclude(signals="") if flagged else pages)
    return {"items": found, "next": cursor}


def _steer(request: HttpRequest, pk: int, change: Callable[[Crawl, str], bool]) -> Crawl:
    crawl = _crawl(pk)
    if not change(crawl, actor(request)):
        raise HttpError(409, f"The crawl is {crawl.state}.")
    return crawl


@router.post("/crawls/{int:id}/pause", response=CrawlOut, auth=_STEER)
def pause_crawl(request: HttpRequest, id: int) -> Crawl:
    return _steer(request, id, steering.pause)


@router.post("/crawls/{int:id}/resume", response=CrawlOut, auth=_STEER)
def resume_crawl(request: HttpRequest, id: int) -> Crawl:
    return _steer(request, id, steering.resume)


@router.post("/crawls/{int:id}/cancel", response=CrawlOut, auth=_STEER)
def cancel_crawl(request: HttpRequest, id: int) -> Crawl:
    """Nothing more is sent. Its pages stay."""
    return _steer(request, id, steering.cancel)
