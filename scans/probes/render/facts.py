"""What the `render` scan stores. The rendered documents and the screenshots lie in the content store."""

from dataclasses import dataclass
from typing import Literal

from scans.probes.web.facts import Exchange

RenderEnd = Literal["rendered", "timeout", "memory", "crashed"]

STOPPED: dict[RenderEnd, str] = {
    "timeout": "the page kept the browser busy, and was stopped",
    "memory": "the page took too much memory, and was stopped",
    "crashed": "the page crashed the browser",
}


def stored_url(part: str, url: str) -> str:
    """Names a product of rendering in the content store, such as `urn:screenshot:https://example.org/`."""
    return f"urn:{part}:{url}"


def original_url(url: str) -> str:
    """Gives the page that a product of rendering was made from. Any other URL stays as it is."""
    return url.split(":", 2)[-1] if url.startswith("urn:") else url


@dataclass(frozen=True, slots=True)
class Frame:
    url: str  # that of the page, if a script wrote the frame
    share: float  # of the window that it would fill


@dataclass(frozen=True, slots=True)
class Unfetched:
    """A document, a script or data that a visitor's browser might have got, and ours did not."""

    url: str
    reason: str


@dataclass(frozen=True, slots=True)
class Rendering:
    url: str  # of the page that the web scan fetched
    end: RenderEnd
    main: bool = True  # else a reported URL led to it
    at: float = 0  # the time that its products carry in the content store
    final_url: str = ""  # of the page that was shown in the end
    status: int | None = None  # of that page
    redirects: tuple[str, ...] = ()  # from `url` to where scripts sent the browser, which may not have been fetched
    frames: tuple[Frame, ...] = ()  # the largest first
    resources: tuple[str, ...] = ()  # all that the browser asked for
    unfetched: tuple[Unfetched, ...] = ()
    image_hash: str = ""  # the screenshot's perceptual hash; empty if it is blank

    @property
    def document_urls(self) -> list[str]:
        """Names the rendered page in the content store, and then each of its frames."""
        frames = (stored_url(f"frame-{number}", frame.url) for number, frame in enumerate(self.frames, 1))
        return [stored_url("rendered", self.final_url), *frames]

    @property
    def urls(self) -> set[str]:
        frames = (frame.url for frame in self.frames)
        return {self.url, self.final_url, *self.redirects, *self.resources, *frames} - {""}


@dataclass(frozen=True, slots=True)
class RenderFacts:
    pages: tuple[Rendering, ...] = ()
    exchanges: tuple[Exchange, ...] = ()  # the requests that were made for the browser
    skipped: str = ""  # why no browser could be used

    def page(self, url: str) -> Rendering | None:
        return next((each for each in self.pages if each.url == url), None)
