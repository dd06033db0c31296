"""The process that drives Chromium. It has no network, and asks its worker for everything that a page wants.

`browser.py` starts it, and kills it if a page takes too long or too much memory.
"""

import base64
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgspec
from playwright.sync_api import Browser, CDPSession, Error, Page, Request, Route, sync_playwright

from scans.probes.render.messages import HEIGHT, WIDTH, Answer, BrowserRequest, Crashed, Dom, Open, Ready, Snapshot
from scans.probes.render.no_sockets import refuse_sockets

# This list replaces Playwright's. The browser's own interface would double the CPU time of each page.
_UNUSED_FEATURES = """
    HttpsUpgrades HttpsFirstBalancedModeAutoEnable LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints
    PaintHolding RenderDocument SpareRendererForSitePerProcess Translate
    InitialWebUI PreloadTopChromeWebUI WebUIOmniboxAimPopup WebUIOmniboxFullPopup WebUIOmniboxPopup WebUIReloadButton
"""
_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",  # the system's resolver might be asked over a Unix socket
    "--no-proxy-server",
    f"--disable-features={','.join(_UNUSED_FEATURES.split())}",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-site-isolation-trials",  # one process for a page and its frames: the browser holds no secrets
    "--js-flags=--max-old-space-size=512",
]
# Every document is sandboxed, so that it can submit no form, open no window or dialogue, and start no download.
_SANDBOX = {"content-security-policy": "sandbox allow-scripts allow-same-origin allow-top-navigation"}
_PRELUDE = Path(__file__).with_name("prelude.js")
_QUIET_SECONDS = 1.0  # without a request, after which a page has settled
_LONGEST_WAIT = 6.0  # seconds, for a page that never does
_ORPHAN_SECONDS = 30  # if the worker has died, nobody else stops a page
_MAX_HTML = 4_000_000  # characters
_MAX_FRAMES = 5
_MAX_FRAMES_MEASURED = 50
_SMALLEST_FRAME = 0.03  # of the window
_SHADOW_ROOT = re.compile(r"<template shadowrootmode=|<template\b|</template>")


class Tab:
    """Shows one page, in a profile of its own that is kept in memory."""

    def __init__(self, browser: Browser, worker: Connection) -> None:
        self._worker = worker
        self._context = browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            accept_downloads=False,
            service_workers="block",
            reduced_motion="reduce",
        )
        self._context.add_init_script(path=_PRELUDE)
        self._page: Page = self._context.new_page()
        self._page.route("**/*", self._answer)
        self._session: CDPSession = self._context.new_cdp_session(self._page)
        self._last_activity = time.monotonic()
        self._loading: set[str] = set()  # frames
        self._frozen = False
        self._session.on("Page.frameStartedLoading", partial(self._note_frame, self._loading.add))
        self._session.on("Page.frameStoppedLoading", partial(self._note_frame, self._loading.discard))
        self._session.on("Page.frameDetached", partial(self._note_frame, self._loading.discard))
        self._session.send("Page.enable")

    def show(self, url: str) -> Snapshot:
        self._settle(self._session.send("Page.navigate", {"url": url})["frameId"])
        self._frozen = True
        self._session.send("Emulation.setScriptExecutionDisabled", {"value": True})
        tree = self._session.send("Page.getFrameTree")["frameTree"]
        root = self._session.send("DOM.getDocument", {"depth": 0})["root"]
        page = self._dom(tree["frame"]["url"], root)
        frames = sorted(self._frames(tree), key=lambda frame: -frame.share)
        picture = self._session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 70})
        return Snapshot(page, frames[:_MAX_FRAMES], base64.b64decode(picture["data"]))

    def close(self) -> None:
        self._context.close()

    def _answer(self, route: Route, request: Request) -> None:
        answer = Answer()
        if request.method == "GET" and not self._frozen:
            is_frame = request.is_navigation_request() and request.frame is not self._page.main_frame
            _send(self._worker, BrowserRequest(request.url, "frame" if is_frame else request.resource_type))
            answer = msgspec.msgpack.decode(self._worker.recv_bytes(), type=Answer)
            self._last_activity = time.monotonic()
        with suppress(Error):  # the page may have moved on
            if answer.status:
                route.fulfill(status=answer.status, headers=answer.headers | _SANDBOX, body=answer.body)
            else:
                route.abort("aborted")  # which, unlike other failures, leaves the present page in place

    def _note_frame(self, change: Callable[[str], None], event: dict[str, Any]) -> None:
        change(event["frameId"])
        self._last_activity = time.monotonic()

    def _settle(self, main_frame: str) -> None:
        """Waits until the page has loaded, and nothing has happened for a moment. The worker limits the first."""
        give_up_at = time.monotonic() + _LONGEST_WAIT
        while main_frame in self._loading or time.monotonic() < give_up_at:
            last = self._last_activity
            self._page.wait_for_timeout(1000 * max(0.2, last + _QUIET_SECONDS - time.monotonic()))
            with suppress(Error):  # it may be navigating
                self._session.send("Page.getFrameTree")  # returns once the page's scripts leave it a moment
                if self._last_activity == last and not self._loading:
                    return

    def _dom(self, url: str, document: dict[str, Any], share: float = 1) -> Dom:
        node = {"backendNodeId": document["backendNodeId"], "includeShadowDOM": True}
        html = self._session.send("DOM.getOuterHTML", node)["outerHTML"]
        text = flatten_shadow_roots(html[:_MAX_HTML]).encode(errors="replace").decode()
        return Dom(url, text, share, truncated=len(html) > _MAX_HTML)

    def _frames(self, tree: dict[str, Any]) -> list[Dom]:
        """Reads the frames that a visitor would see, at any depth."""
        found = []
        for child in tree.get("childFrames", [])[:_MAX_FRAMES_MEASURED]:
            with suppress(Error, KeyError):  # a hidden frame has no box, and a refused one no document
                owner = self._session.send("DOM.getFrameOwner", {"frameId": child["frame"]["id"]})
                node = {"backendNodeId": owner["backendNodeId"]}
                box = self._session.send("DOM.getBoxModel", node)["model"]
                share = min(box["width"], WIDTH) * min(box["height"], HEIGHT) / (WIDTH * HEIGHT)
                if share >= _SMALLEST_FRAME and "unreachableUrl" not in child["frame"]:
                    document = self._session.send("DOM.describeNode", node)["node"]["contentDocument"]
                    found += [self._dom(child["frame"]["url"], document, round(share, 2)), *self._frames(child)]
        return found


def flatten_shadow_roots(html: str) -> str:
    """Turns the templates that stand for shadow roots into ordinary elements, since their content is shown."""
    is_shadow: list[bool] = []

    def rename(tag: re.Match[str]) -> str:
        if tag[0] == "</template>":
            return "</div>" if is_shadow and is_shadow.pop() else tag[0]
        is_shadow.append(tag[0] != "<template")
        return "<div shadowrootmode=" if is_shadow[-1] else tag[0]

    return _SHADOW_ROOT.sub(rename, html)


def _send(worker: Connection, message: msgspec.Struct) -> None:
    worker.send_bytes(msgspec.msgpack.encode(message))


def _serve(browser: Browser, worker: Connection) -> None:
    while True:
        order = msgspec.msgpack.decode(worker.recv_bytes(), type=Open)
        signal.alarm(_ORPHAN_SECONDS)
        try:
            tab = Tab(browser, worker)
            snapshot = tab.show(order.url)
            tab.close()
        except Error:
            _send(worker, Crashed())
            return
        signal.alarm(0)
        _send(worker, snapshot)


def _cause(error: Exception) -> str:
    if "sandbox" in str(error).lower() and os.geteuid() != 0:
        return "its sandbox needs user namespaces, which this host or container denies"
    return str(error).partition("\n")[0]


def main(chromium: str, descriptor: int) -> None:
    worker = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    refuse_sockets()
    with sync_playwright() as playwright:
        try:
            # Chromium cannot sandbox itself as root.
            browser = playwright.chromium.launch(
                executable_path=chromium, args=_ARGUMENTS, chromium_sandbox=os.geteuid() != 0
            )
        except Error as error:
            _send(worker, Ready(problem=_cause(error)))
            return
        _send(worker, Ready(browser.version))
        with suppress(EOFError, ConnectionError):  # the worker has hung up
            _serve(browser, worker)
        browser.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
