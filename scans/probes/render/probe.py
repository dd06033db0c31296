"""The `render` scan of a batch of domains. The browser has no network: the web probe's coordinator fetches for it."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scans.probes.contract import Done, Failed, Outcome, ProbeContext, Target, Waiting, failure
from scans.probes.render.chromium import NoBrowser, find_chromium
from scans.probes.render.context import RenderContext
from scans.probes.render.facts import RenderFacts
from scans.probes.web.coordinator import Coordinator

if TYPE_CHECKING:
    from scans.probes.render.scan import RenderScan

log = logging.getLogger(__name__)

CALL_SECONDS = 10.0  # no page is opened after this long
TIME_BUDGET = 1200  # seconds that a domain's pages may wait for sites' delays


def probe_render(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    """Takes each target's pages as far as the gate allows now. Raises Outage."""
    assert isinstance(context, RenderContext)
    try:
        chromium = find_chromium(context.chromium)
    except NoBrowser as missing:
        return [Done({"render": RenderFacts(skipped=str(missing))})] * len(targets)
    from scans.probes.render.scan import RenderScan  # it needs the extra

    context = replace(context, time_budget=min(context.time_budget, TIME_BUDGET))
    scans = [RenderScan(context, target) for target in targets]
    ended: dict[RenderScan, Outcome] = {}
    deadline = time.monotonic() + CALL_SECONDS
    is_moving = True
    while is_moving and time.monotonic() < deadline and context.checkpoint():
        ended |= _fetch(context, [scan for scan in scans if scan not in ended])
        ready = [(scan, url) for scan in scans if scan not in ended and (url := scan.next_url)]
        is_moving = bool(ready)
        for position, (scan, url) in enumerate(ready):
            if position and (time.monotonic() > deadline or not context.checkpoint()):
                break
            if outcome := _render(chromium, scan, url):
                ended[scan] = outcome
    return [ended.get(scan) or scan.outcome() for scan in scans]


def _fetch(context: ProbeContext, scans: Sequence["RenderScan"]) -> dict["RenderScan", Outcome]:
    """Fetches what the pages want, as far as the gate allows. Gives the scans on which our own code failed."""
    jobs = {scan: scan.resources.job(scan.to_fetch) for scan in scans if scan.to_fetch}
    if jobs:
        Coordinator(context, list(jobs.values())).run()
    failed: dict[RenderScan, Outcome] = {}
    for scan, job in jobs.items():
        match job.outcome():
            case Failed() as fault:
                failed[scan] = fault
            case Waiting(seconds):
                scan.resume_at = time.monotonic() + seconds
            case _:
                scan.note_fetched()
    return failed


def _render(chromium: str, scan: "RenderScan", url: str) -> Outcome | None:
    """Renders one round of a page. Gives an outcome if the scan cannot go on."""
    from scans.probes.render.browser import shared_browser

    try:
        with shared_browser.borrow(chromium) as browser:
            scan.render(browser, url)
    except NoBrowser as missing:
        log.warning("%s was not rendered: %s", scan.target.domain, missing)
        return scan.outcome(skipped=str(missing))
    except Exception as error:
        log.exception("the render probe failed on %s", scan.target.domain)
        return failure(error)
    return None
