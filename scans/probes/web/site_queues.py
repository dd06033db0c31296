"""Orders the requests for each site, and finds those whose turn is too far off to wait for."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from scans.probes.web.active_jobs import QueuedRequest
from scans.probes.web.journal import Priority
from scans.probes.web.sampling import Samples
from scans.probes.web.sites import SiteSlots


@dataclass
class SiteQueues:
    heads: list[QueuedRequest] = field(default_factory=list)  # the first at each free site, the most pressing first
    too_late: list[QueuedRequest] = field(default_factory=list)
    next_free_at: float = float("inf")  # time.monotonic() at which the first resting site is free


class _Rank(NamedTuple):
    """A sort key: the lowest goes first."""

    priority: Priority  # pages before assets
    is_visitor: bool  # a site's own scan before those that were redirected there
    progress: int


def _rank(queued: QueuedRequest) -> _Rank:
    request = queued.request
    attempts = queued.job.journal.attempt_count
    # A scan that is under way goes before a new one. But assets take turns, since one site may have many.
    progress = attempts if request.priority == Priority.ASSET else -attempts
    return _Rank(request.priority, request.shareable, progress)


def _is_too_late(queued: QueuedRequest, wait: float, time_budget: float) -> bool:
    journal = queued.job.journal
    if queued.request.priority == Priority.ASSET and time.time() + wait > journal.assets_since + time_budget:
        return True
    return wait > 0 and journal.budget.spent + wait > time_budget


def queue_by_site(waiting: Iterable[QueuedRequest], sites: SiteSlots, samples: Samples, budget: float) -> SiteQueues:
    """Puts each request in its site's queue, and charges the site's rest to its scan's time budget."""
    now = time.monotonic()
    queues = SiteQueues()
    places_by_site: dict[str, dict[str, int]] = defaultdict(dict)
    for queued in sorted(waiting, key=_rank):
        request = queued.request
        site = sites[request.site]
        places = places_by_site[request.site]  # by URL: requests for the same one share a place
        place = places.get(request.url, len(places))
        rest = max(0.0, site.free_at - now)
        queued.job.journal.budget.wait(time.time(), rest)
        # Whoever may get a sample instead need not expect to wait for all who are ahead.
        ahead = 0 if samples.is_open(request.sample_group) else place
        expected_wait = rest + ahead * sites.delay(site)
        if _is_too_late(queued, expected_wait, budget):
            queues.too_late.append(queued)
            continue
        if rest:
            queues.next_free_at = min(queues.next_free_at, site.free_at)
        elif not places and not site.busy:
            queues.heads.append(queued)
        places[request.url] = place
    return queues
