"""Chooses what the classifiers see of a page that was rendered: its source, what the browser made of it, its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from classification.inputs import Page, View
from classification.pages.kinds import is_empty
from scans.probes.contract import Document
from scans.probes.render.facts import STOPPED, Rendering
from scans.probes.web.urls import split

# A smaller frame from another site is a widget, such as a payment provider's, and says nothing of this site.
_SHARE_OF_FOREIGN_FRAME = 0.25
_MAY_LEAVE = "a script may send the visitor to another site"
_OF_THE_BODY = ("content-type", "content-length", "content-encoding", "refresh")


@dataclass(frozen=True, slots=True)
class Views:
    best: Page  # the one that stands for the page
    source: Page
    rendered: tuple[Page, ...] = ()  # the page, and then its frames


def views_of(source: Page, rendering: Rendering | None, documents: Sequence[Document] = ()) -> Views:
    """Gives a page's views. The source stands for it unless a browser turns that into something else."""
    if rendering and rendering.end in STOPPED:
        stopped = replace(source, unseen=STOPPED[rendering.end])
        return Views(stopped, stopped)
    if not rendering or not documents:
        is_in_doubt = source.may_leave and not source.why_unread
        return Views(replace(source, unseen=_MAY_LEAVE) if is_in_doubt else source, source)
    page = _view(source, rendering, documents[0], rendering.final_url, "rendered")
    if source.needs_browser and not page.why_unread and is_empty(page.outline):
        page = replace(page, unseen="the page stayed blank in the browser")
    frames = []
    for frame, document in zip(rendering.frames, documents[1:], strict=True):
        is_own = split(frame.url).site == split(rendering.final_url).site
        if is_own or frame.share >= _SHARE_OF_FOREIGN_FRAME or page.only_frames:
            frames.append(_view(source, rendering, document, frame.url, "frame"))
    if source.needs_browser:
        best = page
        if page.only_frames and frames:
            innermost = next((frame for frame in frames if not frame.only_frames), frames[0])
            best = replace(innermost, window_title=page.outline.title)
    elif rendering.redirects and page.why_unread:
        best = replace(source, unseen=f"a script leads on to another page, and {page.why_unread}")
    else:
        best = source
    return Views(best, source, (page, *frames))


def _view(source: Page, rendering: Rendering, stored: Document, url: str, view: View) -> Page:
    # Headers and address tell of software and parking, but only the source's are known.
    is_same_site = split(url).site == split(source.document.url).site
    headers = source.document.headers if url == source.document.url else ()
    document = replace(
        stored,
        url=url,
        status=(rendering.status or 200) if view == "rendered" else 200,
        headers=(*stored.headers, *(each for each in headers if each[0].lower() not in _OF_THE_BODY)),
        address=source.document.address if is_same_site else "",
        truncated=stored.truncated or source.document.truncated,
    )
    return Page(document, view, rendering.redirects, source.document.url, _unseen(rendering))


def _unseen(rendering: Rendering) -> str:
    if rendering.redirects and rendering.redirects[-1] != rendering.final_url:
        return "the browser was sent on to a page that could not be shown"
    if rendering.unfetched:
        return f"the browser lacked a script, a frame or data ({rendering.unfetched[0].reason})"
    return ""
