"""One scan of one domain as the desk reads it, whether it has just finished or is loaded from storage."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from abuse import snapshots
from classification import profiles
from classification.profiles import Current
from core.clock import horizon
from scans.limits import cutoffs
from scans.models import Capture, Domain
from scans.observations import decode_facts, read_observations
from scans.probes.contract import Document
from scans.revisits import latest_by_url

log = logging.getLogger(__name__)


@dataclass
class DomainScan:
    domain: Domain
    at: datetime
    facts: Mapping[str, Any]
    current: Current
    read_pages: Callable[[], list[Document]]

    @cached_property
    def labels(self) -> dict[str, Any]:
        """Returns the labels that this scan determined. A copy of an older one would outlive its age limit."""
        owners = profiles.label_owners()
        started = int(self.at.timestamp())
        fresh = {name for name, stamp in self.current.sources.results.items() if stamp.at >= started}
        labels = self.current.labels
        return {name: labels[name] for name in labels if name in owners and owners[name].classifier in fresh}

    @cached_property
    def plain_labels(self) -> dict[str, Any]:
        """Returns the labels that quote no page."""
        plain, _ = profiles.split_labels(self.labels, profiles.label_owners())
        return plain

    @cached_property
    def quoting_labels(self) -> dict[str, Any]:
        """Returns the labels that quote a page, and so are kept only as long as content."""
        return {name: value for name, value in self.labels.items() if name not in self.plain_labels}

    @cached_property
    def snapshot(self) -> snapshots.ScanSnapshot:
        return snapshots.take(self.domain.name, self.facts, self.plain_labels)

    @cached_property
    def pages(self) -> list[Document]:
        """Returns the main and reported pages, without a sampled one, which belongs to another domain."""
        main = self.snapshot.main
        sampled_url = main.final_url if main and main.end == "sampled" else None
        return [page for page in self.read_pages() if page.url != sampled_url]


def _read_main_page(domain: Domain, facts: Mapping[str, Any], since: datetime) -> list[Document]:
    web = facts.get("web")
    if not web or not web.final:
        return []
    stored = latest_by_url(domain.pk, since, horizon(), among=Capture.objects.filter(url=web.final.url))
    try:
        return [fetch.read() for fetch in stored.values()]
    except OSError:
        log.warning("a stored page could not be read")
        return []


def latest_scans(domains: Sequence[Domain]) -> dict[int, DomainScan]:
    """Loads the latest stored DNS and web scan of each domain, by domain id."""
    limits = cutoffs()
    currents = profiles.load([domain.pk for domain in domains], limits)
    observed = {
        pk: {kind: at for kind, at in current.sources.observed.items() if kind in ("dns", "web")}
        for pk, current in currents.items()
    }
    stored = read_observations([(pk, at, kind) for pk, times in observed.items() for kind, at in times.items()])
    scans = {}
    for domain in domains:
        if times := observed.get(domain.pk):
            at = min(times.values())
            facts = decode_facts(stored[domain.pk])
            read_pages = partial(_read_main_page, domain, facts, max(at, limits["content"]))
            scans[domain.pk] = DomainScan(domain, at, facts, currents[domain.pk], read_pages)
    return scans
