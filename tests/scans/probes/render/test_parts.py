"""The parts of the render probe that need no browser."""

import io
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from scans import screenshots
from scans.probes.contract import Document
from scans.probes.render import images, no_sockets
from scans.probes.render.chromium import NoBrowser, find_chromium
from scans.probes.render.messages import BrowserRequest
from scans.probes.render.replay import Replay, Reply, Want, named_in, without_timestamps

HOME = "https://shop.test/"
TRY_SOCKETS = """
import socket
from scans.probes.render.no_sockets import refuse_sockets
refuse_sockets()
for family in (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX):
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        try:
            socket.socket(family, kind).close()
            print("made")
        except PermissionError:
            print("refused")
"""


def document(url, body=b"<p>Hello", kind="text/html"):
    return Document(url, 200, (("Content-Type", kind), ("Link", "<https://cdn.test>; rel=preconnect")), body)


@pytest.mark.skipif(not no_sockets.is_supported(), reason="it takes Linux")
def test_the_kernel_refuses_network_sockets():
    said = subprocess.run([sys.executable, "-c", TRY_SOCKETS], capture_output=True, text=True, check=True).stdout
    assert said.split() == ["refused"] * 4 + ["made"] * 2


@pytest.mark.skipif(not no_sockets.is_supported(), reason="it takes Linux")
@pytest.mark.parametrize(
    ("setting", "message"), [("", "apt install chromium"), ("Off", "is off"), ("/no/such", "/no/such, which is not")]
)
def test_what_is_missing_is_named(monkeypatch, tmp_path, setting, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoBrowser, match=message):
        find_chromium(setting)


def test_a_redirect_is_followed_by_the_browser_and_a_reload_is_not():
    end = document(f"{HOME}end")
    replies = {
        HOME: Reply((HOME,), document(HOME)),
        f"{HOME}go": Reply((f"{HOME}go", end.url), end),
        end.url: Reply((end.url,), end),
    }
    replay = Replay(replies.get)
    answers = [replay.answer(BrowserRequest(url, "document")) for url in (HOME, f"{HOME}go", end.url, end.url)]
    assert end.url.encode() in answers[1].body
    assert (answers[2].body, list(answers[2].headers), answers[3].status) == (end.body, ["content-type"], 0)
    assert (replay.navigations, replay.shown) == ([HOME, f"{HOME}go", end.url], end)


def test_a_download_is_not_opened():
    replay = Replay(lambda url: Reply((url,), document(url, b"MZ", "application/octet-stream")))
    assert (replay.answer(BrowserRequest(HOME, "document")).status, replay.shown) == (0, None)


def test_counters_fonts_and_other_schemes_are_not_wanted():
    replay = Replay(lambda url: None)
    counter = "https://www.googletagmanager.com/gtm.js"
    for url, kind in [(counter, "script"), (f"{HOME}a.woff", "font"), ("ftp://shop.test/", "image"), (HOME, "xhr")]:
        assert replay.answer(BrowserRequest(url, kind)).status == 0
    assert replay.asked == {HOME: "xhr"}
    page = document(HOME, f'<script src="{counter}"></script><script src="a.js"></script>'.encode())
    assert named_in(page) == [Want(f"{HOME}a.js", "script")]


def test_the_time_in_a_query_makes_no_new_url():
    assert without_timestamps(f"{HOME}a?_=1798721229642") == without_timestamps(f"{HOME}a?_=1798721250001")
    assert without_timestamps(f"{HOME}a?page=1") != without_timestamps(f"{HOME}a?page=2")


def picture(name="", boxes=()):
    image = Image.new("RGB", (1280, 800), "white")
    draw = ImageDraw.Draw(image)
    for box in boxes:
        draw.rectangle(box, "navy")
    draw.text((40, 120), name, "black", font_size=24)
    saved = io.BytesIO()
    image.save(saved, "JPEG")
    return saved.getvalue()


def test_one_template_under_two_names_looks_alike():
    shop = [(0, 0, 1280, 90), *((60 + 300 * n, 200, 300 + 300 * n, 520) for n in range(4))]
    first, second = (images.image_hash(picture(name, shop)) for name in ("Mode Amsterdam", "Outlet Gent"))
    other = images.image_hash(picture("Mode Amsterdam", [(0, 0, 1280, 90), (440, 250, 840, 600)]))
    assert screenshots.look_alike(first, second)
    assert any(a == b for a, b in zip(screenshots.band_keys(first), screenshots.band_keys(second), strict=True))
    assert not screenshots.look_alike(first, other)
    assert images.image_hash(picture()) == ""
