import gzip
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.web.wire import NotHttp, Silence, read_reply

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


class Source:
    def __init__(self, data, step=16384, then=None):
        self.pieces = (data[start : start + step] for start in range(0, len(data), step))
        self.then = then

    def receive(self):
        piece = next(self.pieces, b"")
        if not piece and self.then:
            raise self.then
        return piece


@pytest.mark.parametrize("step", [1, 16384])
@pytest.mark.parametrize(
    ("data", "status", "body", "error"),
    [
        (OK + b"Content-Length: 2\r\n\r\nhi there", 200, b"hi", ""),
        (b"\r\nhttp/1.0  404\n\nhi", 404, b"hi", ""),
        (b"HTTP/1.1 999 \xe9\r\nno colon\r\n\r\n", 999, b"", ""),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: <a>\r\n\r\n" + OK + b"\r\nhi", 200, b"hi", ""),
        (OK + b"Server: cut", 200, b"", ""),
        (OK + b"Content-Length: -1\r\n\r\nhi", 200, b"hi", ""),
        (OK + b"Content-Length: 9\r\n\r\nhi", 200, b"hi", "the body ends early"),
        (CHUNKED + b"1;x=y\r\nh\r\n1\ni\n0\r\nTrailer: 1\r\n\r\n", 200, b"hi", ""),
        (CHUNKED + b"2\r\nhi\r\nzz\r\nmore", 200, b"hi", "the chunks are malformed"),
        (CHUNKED + b"2\r\nhi\r\n", 200, b"hi", "the body ends early"),
        (CHUNKED + b"<p>\nhi", 200, b"<p>\nhi", ""),
        (OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"hi", mtime=0) + b"junk", 200, b"hi", ""),
        (OK + b"Content-Encoding: gzip\r\n\r\n\x1f\x8bnonsense", 200, b"", "the compressed body is corrupt"),
        (OK + b"Content-Encoding: UTF-8\r\n\r\nhi", 200, b"hi", ""),
    ],
)
def test_odd_replies(data, status, body, error, step):
    message = read_reply(Source(data, step), 100)
    assert (message.status, message.body, message.error, message.capped) == (status, body, error, False)


@pytest.mark.parametrize(
    "data",
    [b"SSH-2.0", b"<html>", b"HTTP/1.1 OK\r\n\r\n", b"HTTP/1.1 100 Go\r\n\r\n" * 30, OK + b"X: " + b"x" * 300_000],
    ids=lambda data: data[:12].decode(),
)
def test_what_is_not_http_is_known_without_waiting(data):
    with pytest.raises(NotHttp):
        read_reply(Source(data, then=TimeoutError), 100)


def test_no_bytes_is_no_reply():
    with pytest.raises(Silence):
        read_reply(Source(b""), 100)


def test_fields_are_unfolded_and_the_first_of_a_name_counts():
    message = read_reply(Source(OK + b"A : 1\r\n\t2\r\na: 3\r\nb\xe9d: 4\r\n\r\n"), 100)
    assert (message.fields, message.first) == ([(b"A", b"1 2"), (b"a", b"3")], {b"a": b"1 2"})


@pytest.mark.parametrize(
    ("data", "reusable"),
    [
        (OK + b"Content-Length: 2\r\n\r\nhi", True),
        (CHUNKED + b"2\r\nhi\r\n0\r\n\r\n", True),
        (b"HTTP/1.1 204 Empty\r\n\r\n", True),
        (b"HTTP/1.1 301 Moved\r\nLocation: /\r\nContent-Length: 2\r\n\r\nhi", True),
        (b"HTTP/1.1 301 Moved\r\nLocation: /\r\nContent-Length: 9\r\n\r\nhi", False),
        (OK + b"Content-Length: 1\r\n\r\nhi", False),
        (OK + b"Content-Length: 2\r\nConnection: Close\r\n\r\nhi", False),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi", False),
    ],
)
def test_a_connection_is_used_again_only_after_a_clean_end(data, reusable):
    message = read_reply(Source(data, then=TimeoutError), 100)
    assert (message.reusable, message.error) == (reusable, "")


CODINGS = [
    (b"identity", bytes),
    (b"gzip", gzip.compress),
    (b"deflate", zlib.compress),
    (b"deflate", lambda body: zlib.compress(body, wbits=-15)),
]


@given(st.binary(max_size=300), st.sampled_from(CODINGS), st.integers(1, 50), st.integers(1, 50), st.integers(1, 300))
def test_a_body_comes_out_the_same_however_it_is_sent(body, coding, chunk, step, cap):
    sent = coding[1](body)
    pieces = [*(sent[start : start + chunk] for start in range(0, len(sent), chunk)), b""]
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)
    message = read_reply(Source(CHUNKED[:-2] + b"Content-Encoding: %b\r\n\r\n%b" % (coding[0], chunks), step), cap)
    assert (message.body, message.capped) == (body[:cap], len(body) > cap)


WORDS = [b"\r\n", b"\n", b"Content-Length: ", b"Transfer-Encoding: chunked", b"Content-Encoding: gzip", b"5", b" "]


@given(st.lists(st.sampled_from(WORDS) | st.binary(max_size=8)).map(b"".join), st.integers(1, 20))
def test_anything_after_a_status_line_is_a_reply_within_the_cap(rest, step):
    message = read_reply(Source(OK + rest, step), 10)
    assert (message.status, len(message.body) <= 10) == (200, True)
