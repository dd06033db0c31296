"""Turns one scan's stored facts into what the classifiers ask for."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from classification.inputs import Page, PageNotes, ReportedPages, Sample, Source, Subject
from classification.profiles import Current
from classification.registry import Classifier, classifiers
from classification.rendered_inputs import rendered_inputs
from classification.runner import NOT_SCANNED, Missing, Runner
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.render.facts import RenderFacts
from scans.probes.web.facts import WebFacts
from scans.renderings import RenderedDocuments
from scans.scan_types import scan_types

RECORDS, PAGES = GROUPS = ("records", "pages")
DOUBTFUL = Missing("a failure that may pass; it will be tried again")


def group_members(group: str) -> list[Classifier]:
    """Lists a group's classifiers. All that read pages are in one group, so that pages are parsed once."""
    runner = Runner()
    return [
        each
        for each in classifiers().values()
        if (runner.reaches(each, Page) or runner.reaches(each, ReportedPages)) == (group == PAGES)
    ]


def scan_inputs(
    domain: Domain,
    at: datetime,
    facts: Mapping[str, Any],
    failures: Mapping[str, str],
    pages: Sequence[Document] = (),
    doubtful: Collection[str] = (),
    *,
    rendered: RenderedDocuments | None = None,
    earlier: Current | None = None,
    notes: PageNotes | None = None,
) -> dict[type, Any]:
    """Builds the classifiers' inputs. Facts of `doubtful` scan types are withheld, so that their labels stay.

    `earlier` is the domain's profile, whose labels from a rendering stand if this scan has none. `notes` are from
    an earlier look at the main page.
    """
    inputs: dict[type, Any] = {Subject: Subject(domain.name, at, domain.registered_at, domain.cancelled_at)}
    for name, scan_type in scan_types().items():
        missing = Missing(failures[name]) if name in failures else NOT_SCANNED
        inputs[scan_type.facts] = DOUBTFUL if name in doubtful else facts.get(name, missing)
    if web := facts.get("web"):
        by_url = {document.url: Page(document) for document in pages}
        if notes and notes.url in by_url:
            by_url[notes.url].recall(notes)
        has_failed = web.final is None or web.final.status >= 400
        inputs[Page] = DOUBTFUL if "web" in doubtful and has_failed else _main_page(web, by_url)
        if web.main_route.end == "sampled" and (sample := by_url.get(web.main_route.urls[-1])):
            inputs[Sample] = Sample(sample)
        reported = tuple(by_url[route.urls[-1]] for route in web.reported if route.urls[-1] in by_url)
        inputs[ReportedPages] = ReportedPages(reported) if reported else NOT_SCANNED
        inputs |= rendered_inputs(inputs, facts.get("render") or RenderFacts(), rendered or {}, earlier)
    else:
        inputs[Page] = inputs[WebFacts]
    return inputs


def page_notes(inputs: Mapping[type, Any]) -> PageNotes | None:
    """Gives the notes on the main page, as it was fetched."""
    source = inputs.get(Source)
    return source.page.notes() if source else None


def _main_page(web: WebFacts, by_url: Mapping[str, Page]) -> Page | Missing:
    route = web.main_route
    if route.end == "reply" and route.urls[-1] in by_url:
        return by_url[route.urls[-1]]
    if route.end == "no_address":
        return Missing("the domain has no web site", absent=True)
    if route.end == "sampled":  # what is known of an earlier page of its own no longer holds
        return Missing(route.detail, absent=True)
    return Missing(f"the main page was not fetched: {route.end.replace('_', ' ')}")
