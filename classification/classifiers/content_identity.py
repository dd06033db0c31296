from dataclasses import dataclass

from classification.inputs import Page
from classification.pages.fingerprint import fingerprint
from classification.registry import classifier
from classification.results import CouldNotTell, label
from classification.web_evidence import require_no_wall, require_own_body
from scans.probes.web.facts import ContentFacts


@dataclass(frozen=True)
class Fingerprint:
    fingerprint: str | None = label("content.fingerprint", "Page fingerprint", facet=False)


@dataclass(frozen=True)
class Favicon:
    favicon: str | None = label("content.favicon", "Favicon's SHA-256", facet=False)


@classifier("content_fingerprint", version=2)
def classify_fingerprint(page: Page) -> Fingerprint:
    """A similarity hash of the main page's words and structure. Copies of one template get nearly the same one."""
    require_own_body(page)
    return Fingerprint(fingerprint(page.outline))


@classifier("content_favicon", version=2)
def classify_favicon(content: ContentFacts, page: Page | None = None) -> Favicon:
    """The SHA-256 of the icon that the main page names, which related sites often share."""
    require_no_wall(None, page)
    icons = [asset for asset in content.assets if asset.icon]
    if digest := next((icon.sha256 for icon in icons if icon.status == 200 and icon.sha256), None):
        return Favicon(digest)
    if not content.pages or any(icon.end != "reply" for icon in icons):
        raise CouldNotTell("the icon was not fetched")
    return Favicon()
