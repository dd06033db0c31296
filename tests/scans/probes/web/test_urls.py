import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.web.urls import BadUrl, normalise, split

BASE = "http://a.test/b/c?q"


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("", BASE),
        ("#top", BASE),
        ("?r", "http://a.test/b/c?r"),
        ("d", "http://a.test/b/d"),
        ("http:d", "http://a.test/b/d"),
        ("../../%2E%2e/d/.", "http://a.test/d/"),
        ("/x//y?../z", "http://a.test/x//y?../z"),
        (" //B.Test. ", "http://b.test/"),
        ("\\\\b.test\\x", "http://b.test/x"),
        ("HTTPS:///b.test:0443?x", "https://b.test/?x"),
        ("https://a.test:80", "https://a.test:80/"),
        ("http://bank.test:pw@x@b.test:/", "http://b.test/"),
        ("http://straße.test/é", "http://xn--strae-oqa.test/%C3%A9"),
        ("http://my_host.test/a\r\n b", "http://my_host.test/a%20b"),
        ("/caf\udce9%zz", "http://a.test/caf%E9%zz"),
        ("http://0300.0x2.1/", "http://192.2.0.1/"),
        ("http://[2001:DB8:0::1]:80/", "http://[2001:db8::1]/"),
    ],
)
def test_references_resolve_as_in_a_browser(reference, url):
    assert normalise(reference, BASE) == url


@pytest.mark.parametrize(
    "reference",
    ["javascript:x", "https://", "//a..test", "//a b", "//a:x", "//a:99999", "//[::1", "//1.2.3.999", "/" + "é" * 2000],
    ids=lambda reference: reference[:12],
)
def test_bad_references(reference):
    with pytest.raises(BadUrl):
        normalise(reference, BASE)


def test_without_a_base_a_url_must_be_whole():
    with pytest.raises(BadUrl):
        normalise("/path")


def test_parts():
    assert split("https://www.a.co.uk/x?y") == (
        ("https", "www.a.co.uk", 443, "www.a.co.uk", "https://www.a.co.uk", "/x?y", "a.co.uk")
    )
    assert [split(url)[1:3] for url in ("http://[::1]/", "http://[::1]:81/")] == [("::1", 80), ("::1", 81)]


WORDS = ["http://", "https:", "//", "/", "..", ".", "?", "#", "@", ":", "[", "]", "%2e", "%", "a.test", "1", "\\"]


@given(st.lists(st.sampled_from(WORDS) | st.text(st.characters(), max_size=3)).map("".join))
def test_a_result_is_safe_in_a_request_line_and_final(reference):
    try:
        url = normalise(reference, BASE)
    except BadUrl:
        return
    assert re.fullmatch(r"https?://[a-z0-9_.:\[\]-]+/[!-~]*", url)
    assert normalise(url) == url == split(url).origin + split(url).target
