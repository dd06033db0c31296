"""The real browser: what it shows, what it cannot reach, and how it is stopped."""

import select
import socket
from contextlib import ExitStack

import psutil
import pytest

from scans.probes.contract import Document
from scans.probes.render import browser as browsers
from scans.probes.render.browser import Browser, Stopped, shared_browser
from scans.probes.render.chromium import NoBrowser
from scans.probes.render.replay import Replay, Reply

pytestmark = [pytest.mark.full, pytest.mark.same_on_postgresql]

HOME = "http://localhost/"  # a secure context on this machine, so that the browser's own rules hold nothing back
EVERY_CHANNEL = """
<link rel="preconnect" href="http://@TCP"><link rel="prefetch" href="http://@TCP/prefetch">
<script type="speculationrules">{"prefetch": [{"urls": ["http://@TCP/speculation"]}]}</script>
<form id="get" action="http://@TCP/form" target="sink"></form>
<form id="post" action="http://@TCP/post" method="post" target="sink"></form><iframe name="sink"></iframe>
<a id="file" href="/download" download ping="http://@TCP/ping">file</a><p id="tried"></p>
<script>
const inWorker = `fetch("http://@TCP/worker"); new WebSocket("ws://@TCP/worker")`;
const channels = {
  fetch: () => fetch("http://@TCP/fetch"),
  post: () => fetch("http://@TCP/post", {method: "POST", body: "x"}),
  image: () => new Image().src = "http://@TCP/image",
  socket: () => new WebSocket("ws://@TCP/"),
  events: () => new EventSource("http://@TCP/events"),
  transport: () => new WebTransport("https://@UDP/"),
  rtc: () => {
    const relay = {urls: ["turn:@TCP?transport=tcp", "turn:@UDP"], username: "a", credential: "b"};
    const peer = window.peer = new RTCPeerConnection({iceServers: [{urls: "stun:@UDP"}, relay]});
    peer.createDataChannel("x");
    peer.setLocalDescription();
  },
  beacon: () => navigator.sendBeacon("http://@TCP/beacon", "x"),
  worker: () => new Worker(URL.createObjectURL(new Blob([inWorker]))),
  shared: () => new SharedWorker(URL.createObjectURL(new Blob([inWorker]))),
  service: () => navigator.serviceWorker.register("/service.js"),
  popup: () => open("http://@TCP/popup"),
  download: () => file.click(),
  forms: () => { get.submit(); post.submit(); },
};
for (const [name, use] of Object.entries(channels)) {
  try { use(); tried.append(name + " "); } catch (error) { tried.append(`[${name}: ${error}] `); }
}
</script>
"""


def show(chromium, pages):
    """Renders HOME. Gives the snapshot, and the replay that served it."""

    def find(url):
        body = pages.get(url)
        return body and Reply((url,), Document(url, 200, (("Content-Type", "text/html"),), body.encode()))

    replay = Replay(find)
    with shared_browser.borrow(chromium) as browser:
        return browser.render(HOME, replay.answer, lambda: True), replay


def test_nothing_that_a_page_does_reaches_a_socket(chromium):
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        page = EVERY_CHANNEL
        for name, listener in {"@TCP": tcp, "@UDP": udp}.items():
            page = page.replace(name, f"127.0.0.1:{listener.getsockname()[1]}")

        snapshot, replay = show(chromium, {HOME: page})
        tried = snapshot.page.html.partition('<p id="tried">')[2].partition("</p>")[0]
        assert (len(tried.split()), tried.split()[-1]) == (14, "forms"), tried
        assert select.select([tcp, udp], [], [], 0.5)[0] == []
        # What is left for the connector to judge is what a page needs in order to show something.
        assert {url.rpartition("/")[2] for url in replay.asked} - {"worker"} == {"", "fetch", "image"}

        stack.enter_context(socket.create_connection(tcp.getsockname()))
        assert select.select([tcp, udp], [], [], 0.5)[0] == [tcp]


def test_late_content_shadow_roots_and_visible_frames_are_read(chromium):
    page = """<div id="host"></div><iframe src="/seen" width="640" height="400"></iframe>
        <iframe src="/hidden" hidden></iframe>
        <script>setTimeout(() => host.attachShadow({mode: "closed"}).innerHTML = "<b>" + "late</b>", 4000)</script>"""
    snapshot, _ = show(chromium, {HOME: page, f"{HOME}seen": "<p>Caf\u00e9", f"{HOME}hidden": "<p>Hidden"})
    assert '<div shadowrootmode="closed"><b>late</b></div>' in snapshot.page.html
    assert [(each.url, each.share, "Caf\u00e9" in each.html) for each in snapshot.frames] == [
        (f"{HOME}seen", 0.25, True)
    ]


@pytest.mark.parametrize(
    ("script", "seconds", "end"),
    [
        ("for (;;) {}", 3, "timeout"),
        ("const kept = []; for (;;) kept.push(new Uint8Array(1e7).fill(1))", 60, "memory"),
    ],
)
def test_a_greedy_page_is_stopped_and_leaves_no_process(chromium, monkeypatch, script, seconds, end):
    monkeypatch.setattr(browsers, "MAX_SECONDS", seconds)
    with shared_browser.borrow(chromium) as browser:
        processes = browser._driver.children(recursive=True)
    with pytest.raises(Stopped) as stop:
        show(chromium, {HOME: f"<script>{script}</script>"})
    assert stop.value.end == end
    _, left = psutil.wait_procs(processes, timeout=2)
    assert processes
    assert [each for each in left if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_program_that_is_no_browser_is_our_trouble():
    with pytest.raises(NoBrowser, match="Chromium does not start"):
        Browser("/bin/false")
