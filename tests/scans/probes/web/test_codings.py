import gzip
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scans.probes.web.codings import zstd
from scans.probes.web.wire import read_reply
from tests.scans.probes.web.test_wire import OK, Source

PAGE = b"<title>Bakery</title>" + b"<p>Bread and buns.</p>" * 50
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def read(coding, body, step=16384, limit=100_000):
    return read_reply(Source(OK + f"Content-Encoding: {coding}\r\n\r\n".encode() + body, step), limit)


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=3000), st.lists(st.sampled_from(list(PACKERS)), min_size=1, max_size=3), st.integers(1, 99))
def test_any_body_comes_back_through_any_codings_in_any_pieces(body, codings, step):
    packed = body
    for coding in codings:
        packed = PACKERS[coding](packed)
    message = read(", ".join(codings), packed, step)
    assert (message.body, message.error) == (body, "")


def test_codings_add_up_over_headers_and_zstd_frames_over_a_body():
    frames = zstd.compress(PAGE[:10]) + zstd.compress(PAGE[10:])
    assert read("zstd\r\nContent-Encoding: BR", brotli.compress(frames)).body == PAGE


@pytest.mark.parametrize("coding", PACKERS)
def test_a_bomb_stops_at_the_cap(coding):
    bomb = brotli.compress(bytes(30_000_000), quality=1) if coding == "br" else PACKERS[coding](bytes(30_000_000))
    message = read(coding, bomb)
    assert (len(message.body), message.capped) == (100_000, True)


@pytest.mark.parametrize("coding", PACKERS)
def test_a_body_that_breaks_off_or_is_corrupt_is_not_whole(coding):
    assert read(coding, PACKERS[coding](PAGE)[:-6]).error == "the compressed body ends early"
    assert read(coding, b"\xff" * 40).error == "the compressed body is corrupt"
    assert read(coding, b"").error == ""


@pytest.mark.parametrize(("body", "kept"), [(b"\x1f\x9d\x90\x00\x01", b""), (PAGE, PAGE)])
def test_an_unknown_coding_is_never_read_whole(body, kept):
    message = read("compress", body)
    assert (message.body, message.error) == (kept, "the body is in an unknown coding")
