"""Starting, pausing, resuming and cancelling a crawl."""

import uuid
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Case, F, When
from django.utils import timezone

from core.audit import audit
from frontier import queues
from frontier.queues.entries import MAX_URL_BYTES
from scans.models import Domain
from scans.opt_outs import OptOutList
from scans.probes import names
from scans.probes.web import urls
from schedules import runs
from schedules.crawls import todo
from schedules.models import Crawl

LIMITS = ("max_pages", "max_depth", "max_seconds", "delay")


class InvalidCrawl(ValueError):
    """The crawl cannot start or resume. The message gives the cause, for the user."""


class AlreadyCrawling(InvalidCrawl):
    def __init__(self, crawl: Crawl) -> None:
        super().__init__(f"{crawl} of this URL is {crawl.state}")
        self.crawl = crawl


def start_url(text: str) -> str:
    """Checks and normalises a start URL. A bare name stands for its http:// address. Raises InvalidCrawl."""
    text = text.strip()
    try:
        if "://" not in text and "@" in text.partition("/")[0]:
            raise urls.BadUrl("it is not an http or https URL")
        url = urls.normalise(text if "://" in text else f"http://{text}")
        names.normalise(names.site_of(urls.split(url).host))
    except (urls.BadUrl, names.BadName) as error:
        raise InvalidCrawl(f"the URL cannot be crawled: {error}") from None
    if len(url) > MAX_URL_BYTES:
        raise InvalidCrawl(f"the URL cannot be crawled: it is longer than {MAX_URL_BYTES:,} characters")
    if urls.split(url).target == urls.ROBOTS_PATH:
        raise InvalidCrawl("the URL cannot be crawled: robots.txt has no links")
    return url


def check_limits(limits: dict[str, Any]) -> None:
    """Validates limits against the model's fields. Raises InvalidCrawl."""
    for name, value in limits.items():
        field: Any = Crawl._meta.get_field(name)
        try:
            field.run_validators(value)
        except ValidationError as error:
            raise InvalidCrawl(f"{field.verbose_name}: {error.messages[0].lower().rstrip('.')}") from None


def _domain_of(host: str) -> Domain:
    """Finds the nearest registration above the host, since a registry may sell names below its own; else its site."""
    site = names.site_of(host)
    above = [host]
    while above[-1] != site:
        above.append(names.parent_of(above[-1]))
    registered = Domain.objects.filter(name__in=above, zone__isnull=False)
    nearest = max(registered, key=lambda domain: len(domain.name), default=None)
    return nearest or Domain.objects.get(pk=runs.domain_ids([site])[0])


def start(text: str, actor: str, *, origin: str = "", **limits: Any) -> Crawl:
    """Creates a crawl, whose first message a periodic task then sends. Raises InvalidCrawl.

    `origin` is the host that runs the `crawl` command, if that is how it was started.
    """
    url = start_url(text)
    check_limits(limits)
    host = urls.split(url).host
    if OptOutList().covers("content", host, ""):
        raise InvalidCrawl(f"{host} has opted out")
    domain = _domain_of(host)
    unfinished = Crawl.objects.filter(url=url, finished_at=None)
    for expired in unfinished.exclude(pk__in=unfinished.unexpired()):
        remove(expired)
    try:
        with transaction.atomic():
            crawl = Crawl.objects.create(
                domain=domain, url=url, started_by=actor[:200], origin=origin, token=uuid.uuid4().hex, **limits
            )
            todo.add(crawl, [todo.Link(url)])
            audit(actor, "started a crawl", str(crawl))
    except IntegrityError:
        raise AlreadyCrawling(Crawl.objects.filter(url=url).latest("pk")) from None
    return crawl


def _change(crawl: Crawl, actor: str, action: str, states: list[Crawl.State], **fields: Any) -> bool:
    """Updates the crawl and audits that, if it is in one of these states. Says whether it was."""
    row = Crawl.objects.filter(pk=crawl.pk)
    with transaction.atomic():
        if changed := bool(row.filter(state__in=states).update(**fields)):
            audit(actor, action, str(crawl))
        if row.exists():
            crawl.refresh_from_db()
    return changed


def pause(crawl: Crawl, actor: str) -> bool:
    """Pauses a running crawl. A request that is under way ends first, and its page is kept."""
    return _change(crawl, actor, "paused a crawl", [Crawl.State.RUNNING], state=Crawl.State.PAUSED)


def resume(crawl: Crawl, actor: str, *, origin: str = "", **limits: Any) -> bool:
    """Resumes a crawl. Only the command, which gives `origin`, needs no recorded operator. Raises InvalidCrawl."""
    check_limits(limits)
    return _change(
        crawl,
        actor,
        "resumed a crawl",
        [Crawl.State.PAUSED, Crawl.State.RUNNING] if origin else [Crawl.State.PAUSED],
        state=Crawl.State.RUNNING,
        origin=origin,
        lease_until=Case(When(busy=True, then=F("lease_until")), default=timezone.now()),
        wake_at=Case(When(trouble="", then=F("wake_at")), default=timezone.now()),
        journal=None,
        parked_on="",
        trouble="",
        **limits,
    )


def cancel(crawl: Crawl, actor: str) -> bool:
    """Ends an unfinished crawl. Its pages stay."""
    unfinished = [Crawl.State.RUNNING, Crawl.State.PAUSED]
    ended = {"state": Crawl.State.CANCELLED, "finished_at": timezone.now(), "journal": None}
    return _change(crawl, actor, "cancelled a crawl", unfinished, **ended)


def remove(crawl: Crawl) -> None:
    """Deletes a crawl with its list of pages and its queue. A task that is working on it stores nothing more."""
    row = Crawl.objects.filter(pk=crawl.pk)
    with transaction.atomic():
        list(row.select_for_update().values_list("pk"))  # first, or a task could add a page between the deletes
        row.delete()
    queues.delete_crawl(todo.frontier_id(crawl))
