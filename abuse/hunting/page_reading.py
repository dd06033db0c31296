"""Reads a scan's pages for hunting while the classifiers have them parsed, and while no lock is held."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

import msgspec

from abuse.hunting import index, indicators, rules
from abuse.hunting.conditions import Conditions
from abuse.hunting.index import PageEntry, slot_of
from abuse.hunting.matching import BadRule, Excerpt, Matcher
from abuse.hunting.yara_search import YaraProcess
from abuse.models import IndexedPage, StandingRule
from classification.inputs import Page, ReportedPages
from classification.judged import Judged
from classification.results import Missing
from scans.probes.contract import Document
from scans.probes.web.facts import WebFacts

log = logging.getLogger(__name__)

GROUP = "hunting"  # under which a reading waits among the classifiers' results


class PageMatch(NamedTuple):
    slot: str
    url: str
    excerpt: Excerpt


class RuleOutcome(NamedTuple):
    revision: int
    match: PageMatch | None


@dataclass(slots=True)
class Reading:
    """What hunting takes from one scan's pages. It waits with the classifiers' results until the scan is finalised."""

    entries: list[PageEntry] = field(default_factory=list)  # of the pages that show what the site has now
    outcomes: dict[int, RuleOutcome] = field(default_factory=dict)  # by rule id
    failed: bool = False


def decode(stored: Iterable[tuple[int, str]]) -> dict[int, Reading]:
    return {domain_id: msgspec.json.decode(text, type=Reading) for domain_id, text in stored}


def index_readings(readings: Mapping[int, Reading], judged: Sequence[Judged]) -> None:
    own = {each.domain.pk: readings[each.domain.pk] for each in judged if each.domain.pk in readings}
    if any(reading.failed for reading in own.values()):
        raise RuntimeError("reading a page for hunting had failed")
    index.store({domain_id: reading.entries for domain_id, reading in own.items()})


def entry_of(page: Page, slot: str, at: datetime) -> PageEntry | None:
    """Gives a page's indicators, unless a bot wall or a passing error stood in its place."""
    status, url = page.document.status, page.document.url
    if page.is_wall or page.is_unreadable or status >= 500 or status == 429:
        return None
    return PageEntry(slot, url, at, indicators.extract(page))


def index_crawled(domain_id: int, page: Page, at: datetime) -> None:
    if entry := entry_of(page, slot_of(page.document.url), at):
        index.store({domain_id: [entry]})


def _to_search(pages: Mapping[str, Page], web: WebFacts, fetched: Sequence[Document]) -> list[tuple[str, Document]]:
    """Pairs pages with their slots. If the classifiers got a page as rendered, its source counts too."""
    found = [(slot, page.document) for slot, page in pages.items()]
    for document in fetched:
        is_main = document.url == web.main_route.urls[-1]
        is_sample = is_main and web.main_route.end == "sampled"  # another domain's page
        if not is_sample and all(document is not page.document for page in pages.values()):
            found.append((IndexedPage.MAIN if is_main else slot_of(document.url), document))
    return found


class PageReader:
    """Reads the scans of one batch, with the rules that were on when it began."""

    def __init__(self) -> None:
        self._yara = YaraProcess()
        self._matchers: dict[StandingRule, Matcher] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._yara.close()

    def read(self, inputs: Mapping[type, Any], fetched: Sequence[Document], at: datetime) -> Reading:
        """Takes the classifiers' inputs and the fetched pages. A fault here costs the scan nothing else."""
        reading = Reading()
        main, reported = inputs[Page], inputs.get(ReportedPages)
        pages = {IndexedPage.MAIN: main} if isinstance(main, Page) else {}
        if isinstance(reported, ReportedPages):
            pages |= {slot_of(page.document.url): page for page in reported.pages if page is not main}
        if isinstance(main, Missing) and main.absent:
            reading.entries.append(PageEntry(IndexedPage.MAIN, "", at, []))
        try:
            reading.entries += filter(None, (entry_of(page, slot, at) for slot, page in pages.items()))
            if isinstance(inputs[WebFacts], WebFacts):
                self._apply_rules(_to_search(pages, inputs[WebFacts], fetched), reading)
        except Exception:
            log.exception("reading a page for hunting failed")
            reading.failed = True
        return reading

    def _load_matchers(self) -> dict[StandingRule, Matcher]:
        conditions = {rule: Conditions.decode(rule.conditions) for rule in StandingRule.objects.filter(enabled=True)}
        return {rule: each.matcher(self._yara) for rule, each in conditions.items() if each.reads_pages}

    def _apply_rules(self, pages: Sequence[tuple[str, Document]], reading: Reading) -> None:
        if self._matchers is None:
            self._matchers = self._load_matchers()
        documents = [document for _, document in pages]
        for rule, matcher in list(self._matchers.items()):
            try:
                excerpts = matcher.search(documents)
            except BadRule as error:
                rules.turn_off_faulty(rule, str(error))
                del self._matchers[rule]
                continue
            results = zip(pages, excerpts, strict=True)
            matches = (PageMatch(slot, document.url, excerpt) for (slot, document), excerpt in results if excerpt)
            reading.outcomes[rule.pk] = RuleOutcome(rule.revision, next(matches, None))
