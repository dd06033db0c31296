"""Refreshes and cookies, which browsers follow and keep."""

import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demo.practice import PracticeDomain, Reply, html, redirect
from scans.probes.contract import Document
from scans.probes.web import refresh
from scans.probes.web.fetch import Errand, fetch_urls
from tests.scans.probes.web.scanning import scan, scan_all, urls_asked


def tag(content):
    return f'<meta http-equiv="refresh" content="{content}">'


def setting(cookie, location):
    return Reply(status=302, headers=[("Set-Cookie", cookie), ("Location", location)])


def checking(cookie, otherwise, then=None):
    return lambda request: (then or html("Home")) if cookie in request.headers.get("cookie", "") else otherwise


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (tag("0; URL=/next"), "/next"),
        (tag("5.9,url = 'next' and more"), "/dir/next"),
        (tag(" .5 /next#top"), "/next"),
        (tag("0;/next?a=1&amp;b=2"), "/next?a=1&b=2"),
        ("<p>Text<META CONTENT='1;url=/next' HTTP-EQUIV=Refresh>", "/next"),
        ('<meta http-equiv="r&#101;fresh" content="0;url=/next">', "/next"),
        ('<base href="/base/">' + tag("0;url=next"), "/base/next"),
        (tag("nonsense") + tag("300") + tag("0;url=/next"), "/next"),
        (tag("6;url=/next"), ""),
        (tag("0"), ""),
        (tag("0;url=page#top"), ""),
        (tag("url=/next"), ""),
        (tag("0;url=javascript:go()"), ""),
        (f"<head><noscript>{tag('0;url=/next')}</noscript></head>", ""),
        (f"<!-- {tag('0;url=/next')} --><script>'{tag('0;url=/next')}'</script>", ""),
    ],
)
def test_where_a_tag_leads(source, target):
    for body in (source.encode(), source.encode("utf-16")):
        page = Document("http://a.test/dir/page", 200, (("Content-Type", "text/html"),), body)
        assert refresh.target_of(page) == (target and f"http://a.test{target}")


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789.;, '\"=urlURL/:\n²\\x"))
def test_any_declaration_gives_a_web_url_or_nothing(text):
    target = refresh.target_of(Document("http://a.test/", 200, (("Refresh", text),), b""))
    assert not target or (target.startswith("http://") and target.isascii())


@pytest.mark.parametrize(
    "first", [html("Wait", head=tag("0;url=/b")), Reply("Wait", headers=[("Refresh", "2;url=/b")])]
)
def test_a_refresh_is_a_redirect_that_obeys_robots_txt(practice, practice_context, first):
    pages = {"/": first, "/b": redirect("/c"), "/c": html("There")}
    practice.add(PracticeDomain("a.test", pages=pages))
    practice.add(PracticeDomain("b.test", pages=pages | {"/robots.txt": "User-agent: *\nDisallow: /b"}))
    results = scan_all(practice_context, ["a.test", "b.test"])
    assert results["a.test"].web.main_route.urls == ("http://a.test/", "http://a.test/b", "http://a.test/c")
    assert results["a.test"].done.pages[0].body == html("There").encode()
    assert results["b.test"].status == "robots_denied"
    assert "http://b.test/b" not in urls_asked(practice)


@pytest.mark.parametrize("delay", [0, 0.01])
@pytest.mark.parametrize(
    "pages",
    [
        {"/": checking("seen=1", setting("seen=1", "/"))},
        {"*": checking("seen=1", setting("seen=1; Path=/", "/"))},
        {"/": checking("seen=1", redirect("/gate")), "/gate": setting("seen=1; Path=/; HttpOnly", "/")},
        {"/": setting("seen=1", "/check"), "/check": checking("seen=1", html("Turn cookies on"))},
        {
            "http://www.a.test/in": checking("seen=1", html("Turn cookies on")),
            "/": setting("seen=1; Domain=a.test", "http://www.a.test/in"),
        },
    ],
    ids=["same URL", "robots.txt too", "round trip", "no loop", "across hosts"],
)
def test_a_cookie_check_is_passed(practice, practice_context, pages, delay):
    practice.add(PracticeDomain("a.test", pages=pages))
    result = scan(practice_context, delay=delay)
    assert {route.end for route in result.web.routes} == {"reply"}
    assert (result.web.final.status, result.done.pages[0].body) == (200, html("Home").encode())


def test_cookies_stay_with_their_site_and_their_chain(practice, practice_context):
    practice.add(PracticeDomain("a.test", pages={"http://a.test/": setting("id=1", "http://b.test/"), "/": "Home"}))
    practice.add(PracticeDomain("b.test"))
    assert scan(practice_context).status == "ok"
    assert not any("cookie" in request.headers for request in practice.requests)


def test_a_loop_that_sets_a_new_cookie_each_time_soon_ends(practice, practice_context):
    practice.add(PracticeDomain("a.test", pages={"/": lambda _: setting(f"id={uuid.uuid4()}", "/")}))
    assert scan(practice_context).web.main_route.end == "redirect_loop"
    assert urls_asked(practice).count("http://a.test/") == 3


def test_a_crawl_passes_a_cookie_check(practice, practice_context):
    practice.add(PracticeDomain("a.test", pages={"/": checking("seen=1", setting("seen=1", "/"))}))
    (fetched,) = fetch_urls(practice_context, [Errand("http://a.test/")])
    assert fetched.document.body == html("Home").encode()
