"""Gives the classifiers what was rendered, and keeps a scan without a browser from undoing what one has shown."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from classification.inputs import Page, ReportedPages, Source, Subject
from classification.profiles import Current
from classification.runner import Missing, OtherView, OtherViews
from classification.signals import abuse_signals
from classification.views import Views, views_of
from scans.probes.render.facts import RenderFacts
from scans.renderings import RenderedDocuments

NOT_RENDERED = Missing("the page needs a browser, and this scan has not rendered it")
NOTES = {
    "rendered": "This was seen when the page was rendered in a browser.",
    "frame": "This was seen in a frame of the page, when it was rendered in a browser.",
}
_RENDERING_STANDS = timedelta(days=35)  # somewhat longer than the usual time between two


def rendered_inputs(
    inputs: Mapping[type, Any], render: RenderFacts, documents: RenderedDocuments, earlier: Current | None
) -> dict[type, Any]:
    """Takes the inputs that were made from the pages' sources, and gives those that change."""

    def views(page: Page) -> Views:
        return views_of(page, render.page(page.document.url), documents.get(page.document.url, ()))

    sources: dict[type, Any] = {kind: inputs[kind] for kind in (Page, ReportedPages)}
    main = [views(sources[Page])] if isinstance(sources[Page], Page) else []
    has_reported = isinstance(sources[ReportedPages], ReportedPages)
    reported = [views(page) for page in sources[ReportedPages].pages] if has_reported else []

    changed: dict[type, Any] = {}
    others = []
    for each in main:
        is_withheld = not each.rendered and _was_rendered(earlier, inputs[Subject]) and each.source.needs_browser
        changed |= {Source: Source(each.source), Page: NOT_RENDERED if is_withheld else each.best}
        others += [OtherView(sources | {Page: page}, NOTES[page.view]) for page in each.rendered]
    if reported:
        changed[ReportedPages] = ReportedPages(tuple(each.best for each in reported))
    for page in (page for each in reported for page in each.rendered):
        others.append(OtherView(sources | {ReportedPages: ReportedPages((page,))}, NOTES[page.view]))
    if others or changed.get(Page) is NOT_RENDERED:
        others.insert(0, OtherView(sources))

    standing = _seen_only_in_browser(earlier)
    if standing and all(map(_hides_nothing, (*main, *reported))):
        standing = frozenset()
    return changed | {OtherViews: OtherViews(tuple(others), standing)}


def _hides_nothing(views: Views) -> bool:
    """Has a browser shown all of the page, or has the page made way for one with nothing for a browser to show?"""
    if views.rendered:
        return not views.rendered[0].unseen
    source = views.source
    if not source.is_html or source.kind == "error":
        return True
    return bool(source.kind) and not (source.outline.runs_scripts or source.outline.has_frame)


def _was_rendered(earlier: Current | None, subject: Subject) -> bool:
    """Do a domain's labels rest on a rendering that is recent enough to stand until the next one?"""
    if not earlier or earlier.labels.get("content.read_from") != "rendered":
        return False
    age = subject.scanned_at.timestamp() - earlier.sources.results["content_read_from"].at
    return age < _RENDERING_STANDS.total_seconds()


def _seen_only_in_browser(earlier: Current | None) -> frozenset[str]:
    """Names the signals that fire on a rendered view. Their reasons are content, so this ends when those expire."""
    if not earlier or not earlier.labels.get("abuse.flagged"):
        return frozenset()
    return frozenset(
        signal.classifier.name
        for signal in abuse_signals().values()
        if set(NOTES.values()).intersection(earlier.labels.get(signal.reasons_label, ()))
    )
