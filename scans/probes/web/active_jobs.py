"""The unfinished jobs of one call of the probe, and what each of them waits for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scans.probes.web.job import WebJob
from scans.probes.web.journal import Lookup, Request, Response
from scans.probes.web.sampling import Samples
from scans.probes.web.sites import SiteSlots


@dataclass(slots=True)
class QueuedRequest:
    job: WebJob[Any]
    request: Request


class ActiveJobs:
    def __init__(self, jobs: Sequence[WebJob[Any]], sites: SiteSlots, samples: Samples) -> None:
        self.unfinished = list(jobs)
        self.changed = False  # something happened in this pass of the loop, so another pass may achieve more
        self.received_bytes = 0
        self._sites = sites
        self._samples = samples

    def start_pass(self) -> None:
        self.unfinished = [job for job in self.unfinished if job.need]
        self.changed = False

    def queued_requests(self) -> list[QueuedRequest]:
        """Gives the requests that have yet to be started."""
        idle = (job for job in self.unfinished if not job.in_flight)
        return [QueuedRequest(job, job.need) for job in idle if isinstance(job.need, Request)]

    def queued_lookups(self) -> dict[WebJob[Any], str]:
        """Gives the host that each job wants looked up, if that has yet to be started."""
        idle = (job for job in self.unfinished if not job.in_flight)
        return {job: job.need.host for job in idle if isinstance(job.need, Lookup)}

    def deliver(self, job: WebJob[Any], response: Response) -> None:
        self.received_bytes += len(response.body)
        job.record(response)

    def resume(self, job: WebJob[Any], visited_site: str = "") -> None:
        """Runs a job up to its next need, and passes on the delays and samples that it has found."""
        self.changed = True
        job.advance()
        next_site = job.need.site if isinstance(job.need, Request) else ""
        for site in {visited_site, next_site}:
            if site in job.journal.sites:
                self._sites.learn(site, job.journal.sites[site])
        while job.journal.new_samples:
            group, page = job.journal.new_samples.popitem()
            self._samples.add(group, page, job.domain)
