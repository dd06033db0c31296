import bz2
import io
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import read_indicators
from scans.importers.rows import Unreadable

URL = "https://a.test/x,y"


def read(content, typed=False):
    bad = []
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_indicators(file, lambda *row: bad.append(row), typed=typed)), bad


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f'phish_id,url,phish_detail_url,online,target\n1,"{URL}",https://feed.test/1,yes,Bank\n', "Bank"),
        (f'[{{"phish_id":"1","url":"{URL}","online":"yes","target":"Bank","details":[{{}}]}}]', "Bank"),
        (bz2.compress(f'# today\n[{{"url":"{URL}"}}]'.encode()), ""),
        (f"\n{URL}\n\n", ""),
        (f'url,target\n"{URL}",\x1b[32mBank\x1b[0m\0\n', "Bank"),
        (
            f'###\n# URL list #\n# id,dateadded,url,url_status,threat,tags\n"1","x","{URL}","online","bad","a,b"\n',
            "bad",
        ),
        (f'# Dateadded (UTC),URL,URL_status,Threat,Host\n"x","{URL}","online","bad","a.test"\n', "bad"),
    ],
    ids=["PhishTank", "PhishTank JSON", "bzip2", "OpenPhish", "padded", "URLhaus", "URLhaus by TLD"],
)
@pytest.mark.parametrize("typed", [False, True])
def test_feed_formats(content, note, typed):
    [found], bad = read(content, typed)
    assert (found.host, found.url, found.note, bad) == ("a.test", URL, note, [])


def test_hosts_file():
    content = "127.0.0.1 localhost\n::1 ip6-loopback\n0.0.0.0 0.0.0.0\n0.0.0.0\ta.test  b.test# c.test\n"
    assert read(content) == ([Indicator("a.test"), Indicator("b.test")], [])


@pytest.mark.parametrize(
    ("text", "host", "url"),
    [
        ("hxxp://shop[.]test", "shop.test", "http://shop.test/"),
        ("hXXps[://]Shop(dot)test:443/a[.]php#top", "shop.test", "https://shop.test/a.php"),
        ("[https]://www{.}shop\\.test[:]8443/?a=1", "www.shop.test", "https://www.shop.test:8443/?a=1"),
        ("- shop [.] test (reported twice)", "shop.test", ""),
        ("abuse[at]shop[dot]test", "shop.test", ""),
        ("<bücher.test/größe>", "xn--bcher-kva.test", "http://xn--bcher-kva.test/gr%C3%B6%C3%9Fe"),
        (
            "http://my-dot-shop.test/getATtoken(dot)[.]",
            "my-dot-shop.test",
            "http://my-dot-shop.test/getATtoken(dot)[.]",
        ),
        ("http://bank.test:pw@evil.test/", "evil.test", "http://evil.test/"),
        ("http://evil.test\\@bank.test/", "evil.test", "http://evil.test/@bank.test/"),
        ("http://log_in.shop.test/", "log_in.shop.test", "http://log_in.shop.test/"),
        ("ftp://shop.test/file", "shop.test", ""),
        ("hxxp://[2001[:]db8::1]/x", "2001:db8::1", ""),
    ],
)
def test_what_people_paste(text, host, url):
    assert read(text, typed=True) == ([Indicator(host, url)], [])


def test_several_on_a_line_and_bad_lines():
    found, bad = read("a.test, b[.]test;c.test\nsee above\nhttp://d.test/,hxxp://e.test/\nf..test\n", typed=True)
    assert [each.host for each in found] == ["a.test", "b.test", "c.test", "d.test", "e.test"]
    assert [line for line, _ in bad] == [2, 4]


def test_a_feed_is_refanged_but_not_into_a_bystander():
    assert read("hxxp://shop[.]test\n")[0] == [Indicator("shop.test", "http://shop.test/")]
    assert [each.host for each in read("http://bank(.)test(at)x@evil.test/a(.)b\n")[0]] == ["evil.test"]


@pytest.mark.parametrize("content", ["<html>Please log in to feed.test", '[{"url": "http://a.test/"}, {"u'])
def test_a_page_or_half_a_feed_is_refused(content):
    with pytest.raises(Unreadable):
        read(content)


@given(
    st.lists(st.from_regex(r"[a-z][a-z0-9]{0,6}", fullmatch=True), min_size=2, max_size=4),
    st.sampled_from([".", "[.]", "(.)", "{.}", "[dot]", "(DOT)", "\\.", " [.] "]),
    st.sampled_from(["https://", "hxxps://", "hXXps[://]", "[https]://", "https[:]//"]),
    st.from_regex(r"/([a-z,=&%/]{0,9}[a-z])?", fullmatch=True),
)
def test_any_defanged_url_comes_back(labels, dot, scheme, path):
    host = ".".join(labels)
    assert read(scheme + dot.join(labels) + path, typed=True) == ([Indicator(host, f"https://{host}{path}")], [])


PIECES = [*'\n\t ,"[]{}:/@#\\%.\0é', "a.test", "http://", "hxxp", "[.]", "url", '"url":', "0.0.0.0", "99999"]


@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.booleans())
def test_any_input_gives_safe_urls_or_a_refusal(content, typed):
    with suppress(Unreadable):
        for host, url, *_ in read(content, typed)[0]:
            assert not url or (urlsplit(url).hostname == host and url.isascii() and url.split() == [url])
