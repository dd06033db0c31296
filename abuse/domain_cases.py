"""One domain's current case and earlier verdicts, to which reports, scans and crawls add what is new."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import F, Q
from django.utils import timezone

from abuse import evidence, follow_ups, ranking
from abuse.case_urls import site_of, without_expired_paths, worst_first
from abuse.history import add_event
from abuse.lifecycle import current_cases, of_present_holder
from abuse.models import Case, CaseSignal, CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import LIVE, Source, Verdict
from abuse.sightings import Hit, Sighting
from classification.profiles import label_owners
from classification.signals import abuse_signals
from scans.models import Domain
from scans.probes.text import clean
from scans.traffic.patterns import much_visited

MAIN_PAGE = ""  # its key among the URLs


def quotes_page(signal_name: str) -> bool:
    """Tells whether a signal's reasons are content."""
    return label_owners()[abuse_signals()[signal_name].reasons_label].quotes_page


def key_of(url: CaseUrl) -> str:
    """Returns what tells a URL from the domain's others."""
    if url.has_lost_path:
        return f"expired {url.pk}"
    return MAIN_PAGE if url.is_main_page else url.url


@dataclass
class DomainCases:
    """Make these with `load`, while the domain is locked, and call `save` after the last change."""

    domain: Domain
    case: Case | None = None  # the current one, which may be closed
    # The latest row of each, from any case of the present holder.
    urls: dict[str, CaseUrl] = field(default_factory=dict)
    signals: dict[tuple[str, str], CaseSignal] = field(default_factory=dict)  # by name and detail
    is_new: bool = False
    is_changed: bool = False

    @property
    def live_case(self) -> Case | None:
        return self.case if self.case and self.case.is_live else None

    def is_in_live_case(self, item: CaseUrl | CaseSignal) -> bool:
        return self.live_case is not None and item.case_id == self.live_case.pk

    def open(self, reason: str, at: datetime, source: str = Source.SIGNAL, actor: str = "") -> Case:
        """Returns the live case, opening one if there is none, and adds the reason to its history."""
        if not (case := self.live_case):
            now = timezone.now()
            if self.case:
                Case.objects.filter(pk=self.case.pk).update(ended_at=now)
                add_event([self.case], "A new case has taken its place.")
            case = self.case = Case.objects.create(
                domain=self.domain, opened_at=min(at, now), deadline=now, source=source, registrar=self.domain.registrar
            )
            self.is_new = self.is_changed = True
        add_event([case], reason, actor=actor)
        return case

    def _next_revision(self) -> tuple[Case, int]:
        case = self.live_case
        assert case
        case.revision += 1
        self.is_changed = True
        return case, case.revision

    def add_signal(self, name: str, hit: Hit, detail: str = "", abuse: str = "") -> None:
        """Adds a signal to the live case. One that it has already only takes a higher score."""
        known = self.signals.get((name, detail))
        if known and self.is_in_live_case(known):
            if (hit.score or 0) > (known.score or 0) or (abuse and not known.abuse):
                known.score = hit.score
                known.abuse = known.abuse or abuse
                known.save(update_fields=["score", "abuse"])
                self.is_changed = True
            return
        case, revision = self._next_revision()
        if case.needs_verdict:
            case.deadline = min(case.deadline, ranking.deadline_for(name))
        registered = abuse_signals().get(name)
        self.signals[name, detail] = CaseSignal.objects.create(
            case=case,
            name=name,
            detail=detail,
            score=hit.score,
            reasons=[clean(reason) for reason in hit.reasons],
            abuse=abuse or (registered.usual_abuse if registered else ""),
            revision=revision,
        )

    def add_hits(self, hits: dict[str, Hit]) -> None:
        """Adds classifiers' signals to the live case, without the reasons that quote a page."""
        for name, hit in hits.items():
            self.add_signal(name, Hit(hit.score, ()) if quotes_page(name) else hit)

    def add_url(self, url: str, source: str, check_at: datetime | None = None) -> CaseUrl:
        """Puts a URL before the analyst in the live case, whatever verdict it had."""
        case, revision = self._next_revision()
        row = CaseUrl(case=case, url=url, site=site_of(url), source=source, revision=revision, check_at=check_at)
        if source == CaseUrl.Source.CRAWL:
            row.quoted_at = timezone.now()
        known = self.urls.get(key_of(row))
        if known and self.is_in_live_case(known):
            row.pk = known.pk
        elif known:
            CaseUrl.objects.filter(pk=known.pk).update(check_at=None)
        row.save()
        self.urls[key_of(row)] = row
        return row

    def take_page(self, url: CaseUrl, found: Sighting, quotes: Sequence[str] = ()) -> None:
        """Makes the page that was found the one that a URL of the live case is about, and keeps it as evidence."""
        _, url.revision = self._next_revision()
        url.fingerprint = found.fingerprint
        url.signals = sorted(found.hits)
        url.score = max((hit.score or 0 for hit in found.hits.values()), default=None)
        url.state = found.state
        url.obstacle = found.obstacle
        url.checked_at = found.at
        url.gone_at = found.at if found.state == UrlState.GONE else None
        if found.state == UrlState.UP:
            url.seen_up_at = found.at
        url.save()
        self.add_hits(found.hits)
        reasons = [reason for hit in found.hits.values() for reason in hit.reasons]
        evidence.keep_page(url, found, [*reasons, *quotes])

    def note_verdict(self, reason: str) -> None:
        """Takes a confirmed case out of the queue if none of its URLs waits any longer."""
        case = self.live_case
        assert case
        case.needs_verdict = any(not url.verdict for url in self.urls.values() if self.is_in_live_case(url))
        self.is_changed = True
        add_event([case], reason)

    def is_dismissed_elsewhere(self, found: Sighting) -> bool:
        """Tells whether an analyst has dismissed this very page under another of the domain's URLs."""
        dismissed = (url for url in self.urls.values() if url.verdict == Verdict.DISMISSED)
        return any(found.shows(url) and not found.differs_from(url) for url in dismissed)

    def save(self) -> None:
        """Brings the live case's leading signal and URL, rank and deadline up to date."""
        case = self.live_case
        if not case or not self.is_changed:
            return
        signals = [each for each in self.signals.values() if each.case_id == case.pk]
        urls = [each for each in self.urls.values() if each.case_id == case.pk]
        has_new_url = not case.needs_verdict and any(not each.verdict for each in urls)
        if self.is_new or has_new_url:
            case.deadline = min((ranking.deadline_for(each.name) for each in signals), default=case.deadline)
            case.needs_verdict = True
        summarise(case, signals, urls, bool(much_visited([case.domain_id])))
        case.save(update_fields=["revision", "deadline", "needs_verdict", "origin", *SUMMARY])
        if self.is_new:
            follow_ups.case_opened(case)
        self.is_new = self.is_changed = False


SUMMARY = ("problem", "score", "url", "rank")


def summarise(case: Case, signals: Sequence[CaseSignal], urls: Iterable[CaseUrl], is_much_visited: bool) -> None:
    """Sets the fields of SUMMARY, without saving them."""
    for leading in ranking.leading_first(signals)[:1]:
        case.problem = leading.name
        case.score = leading.score
    case.url = next((each.lasting_url for each in worst_first(urls)), "")
    case.rank = ranking.rank_of(case, signals, is_much_visited)


def load(domains: Iterable[Domain]) -> dict[int, DomainCases]:
    """Loads the cases of these domains, by id. It takes one query if none of them has a case."""
    found = {domain.pk: DomainCases(domain) for domain in domains}
    cases = current_cases(found.keys())
    if not cases:
        return found
    for domain_id, case in cases.items():
        case.domain = found[domain_id].domain
        found[domain_id].case = case
    own = of_present_holder() & Q(case__domain__in=list(cases))
    counting = ~Q(verdict="") | Q(case__state__in=LIVE)
    urls = CaseUrl.objects.filter(own, counting).annotate(domain_id=F("case__domain")).order_by("case", "pk")
    for url in without_expired_paths(urls):
        found[url.domain_id].urls[key_of(url)] = url  # type: ignore[attr-defined]
    # A signal that joined a confirmed case needed no verdict. It is part of that incident, and must not open another.
    signals = CaseSignal.objects.filter(own, counting | Q(case__verdict=Verdict.CONFIRMED))
    for signal in signals.annotate(domain_id=F("case__domain")).order_by("case", "pk"):
        found[signal.domain_id].signals[signal.name, signal.detail] = signal
    return found
