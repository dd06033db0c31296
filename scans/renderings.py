"""Reads what the `render` scan works on, and what it has stored."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

from scans.models import Capture
from scans.probes.contract import Document
from scans.probes.render.facts import RenderFacts
from scans.revisits import Fetch, latest_by_url
from scans.warc import read_capture

RenderedDocuments = dict[str, list[Document]]  # by the URL of the source: the rendered page, and then its frames


class StoredContent(Mapping[str, Document]):
    """What a scan has stored of a domain so far, by URL. A document is read when it is asked for."""

    def __init__(self, domain_id: int, since: datetime) -> None:
        self._domain_id = domain_id
        self._since = since

    @cached_property
    def _fetches(self) -> dict[str, Fetch]:
        return latest_by_url(self._domain_id, self._since, among=Capture.objects.filter(crawl=None))

    def __getitem__(self, url: str) -> Document:
        try:
            return self._fetches[url].read()
        except FileNotFoundError:
            raise KeyError(url) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetches)

    def __len__(self) -> int:
        return len(self._fetches)


def read_rendered(domain_id: int, facts: RenderFacts | None) -> RenderedDocuments:
    """Reads the documents of a scan's renderings. One that has been purged or erased is left out."""
    found = {}
    for page in facts.pages if facts else ():
        if page.end != "rendered":
            continue
        at = datetime.fromtimestamp(page.at, UTC)
        captures = {each.url: each for each in Capture.objects.filter(domain=domain_id, collected_at=at)}
        with suppress(KeyError, FileNotFoundError):
            found[page.url] = [read_capture(captures[url]) for url in page.document_urls]
    return found
