"""What a worker and its browser's process say to each other. They use MessagePack, so neither runs the other's code."""

from msgspec import Struct

WIDTH, HEIGHT = 1280, 800  # of the window


class Ready(Struct, tag=True):
    """The browser has started, unless there is a problem."""

    version: str = ""
    problem: str = ""


class Open(Struct, tag=True):
    url: str


class BrowserRequest(Struct, tag=True):
    url: str
    kind: str  # Playwright's resource type, or "frame" for the document of one


class Answer(Struct, tag=True):
    status: int = 0  # 0: the request fails
    headers: dict[str, str] = {}
    body: bytes = b""


class Dom(Struct):
    url: str
    html: str
    share: float = 1  # of the window
    truncated: bool = False


class Snapshot(Struct, tag=True):
    page: Dom
    frames: list[Dom]
    screenshot: bytes  # JPEG


class Crashed(Struct, tag=True):
    pass


FromBrowser = Ready | BrowserRequest | Snapshot | Crashed
