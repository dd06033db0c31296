"""Decides whose turn it is at each site, and whose turn is too far off to wait for."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scans.probes.web.job import WebJob
from scans.probes.web.journal import Priority, Request
from scans.probes.web.pacing import Sites
from scans.probes.web.sampling import Samples


class QueuedRequest(NamedTuple):
    job: WebJob[Any]
    fetch: Request


@dataclass
class Lineup:
    front: list[QueuedRequest] = field(
        default_factory=list
    )  # the first at each site that is free, the most pressing first
    too_late: list[QueuedRequest] = field(default_factory=list)
    next_turn: float = float("inf")  # time.monotonic() at which the first resting site is free


def _precedence(request: QueuedRequest) -> tuple[int, bool, int]:
    """Pages go before assets, a site's own scan before visitors, and a scan that is under way before a new one."""
    job, fetch = request
    progress = len(job.journal.attempts)
    # Assets take turns, since one site may have many.
    return fetch.priority, fetch.shareable, progress if fetch.priority == Priority.ASSET else -progress


def _is_too_late(request: QueuedRequest, wait: float, time_budget: float) -> bool:
    journal = request.job.journal
    if request.fetch.priority == Priority.ASSET and time.time() + wait > journal.assets_since + time_budget:
        return True
    return wait > 0 and journal.budget.spent + wait > time_budget


def line_up(waiting: Iterable[QueuedRequest], sites: Sites, samples: Samples, time_budget: float) -> Lineup:
    now, lineup = time.monotonic(), Lineup()
    places: dict[str, dict[str, int]] = defaultdict(dict)  # by site and URL
    for request in sorted(waiting, key=_precedence):
        job, fetch = request
        site, line = sites[fetch.site], places[fetch.site]
        place = line.get(fetch.url, len(line))
        rest = max(0.0, site.free_at - now)
        # Whoever may get a sample instead need not expect to wait for all who are ahead.
        ahead = 0 if samples.is_open(fetch.sample_group) else place
        job.journal.budget.wait(time.time(), rest)
        if _is_too_late(request, rest + ahead * sites.delay(site), time_budget):
            lineup.too_late.append(request)
            continue
        if rest:
            lineup.next_turn = min(lineup.next_turn, site.free_at)
        elif not line and not site.busy:
            lineup.front.append(request)
        line[fetch.url] = place
    return lineup
