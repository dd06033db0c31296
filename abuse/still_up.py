"""Tells the classifiers which domains still have a confirmed page up."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import F

from abuse.models import CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import Verdict
from abuse.sightings import ScanReader, state_of
from abuse.suspicious.watching import checked_urls
from classification.inputs import ConfirmedAbuse
from classification.signals import AbusePolicy
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.render.facts import RenderFacts
from scans.probes.web.facts import WebFacts


class ConfirmedPages:
    """The confirmed URLs of a batch's domains, read in one query."""

    def __init__(self, domain_ids: Collection[int], policy: AbusePolicy) -> None:
        self.policy = policy
        self.urls: dict[int, list[CaseUrl]] = defaultdict(list)
        confirmed = checked_urls().filter(case__domain__in=domain_ids, verdict=Verdict.CONFIRMED)
        for url in confirmed.annotate(domain_id=F("case__domain")):
            self.urls[url.domain_id].append(url)

    def after_scan(
        self,
        domain: Domain,
        at: datetime,
        web: WebFacts | None,
        pages: Sequence[Document],
        render: RenderFacts | None = None,
    ) -> ConfirmedAbuse:
        """Says whether one is up, going by this scan where that could tell, and else by the last check."""
        urls = self.urls.get(domain.pk, [])
        reader = ScanReader(domain, at, web, pages, self.policy, render) if urls and web else None
        return ConfirmedAbuse(is_up=any(_is_up(url, reader) for url in urls))


def _is_up(url: CaseUrl, reader: ScanReader | None) -> bool:
    found = reader and (reader.main_page() if url.is_main_page else reader.reported.get(url.url))
    # A signal about the name flags the domain by itself.
    state = state_of(url, found, is_name_flagged=False) if found else UrlState.UNKNOWN
    return url.state != UrlState.GONE if state == UrlState.UNKNOWN else state == UrlState.UP
