import hashlib
import os

import pytest

from demo.practice import PracticeDomain, addresses, html, redirect
from scans.probes.contract import Document
from scans.probes.web import links
from tests.scans.probes.web.scanning import assert_orderly, rests, scan, urls_asked

CONTENT = ("web", "content")


def shop(body, head="", **pages):
    pages = {"/": html("Shop", body, head)} | {"/" + path.replace("_", "."): each for path, each in pages.items()}
    return PracticeDomain("a.test", canonical="https://a.test", pages=pages)


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_page_is_stored_with_its_own_sites_assets(practice, practice_context, delay):
    big = os.urandom(100_000)
    head = '<link rel=stylesheet href=s.css><link rel="shortcut icon" href=/i.png><script src=/j.js></script>'
    images = ["big.png", "big.png#again", "//b.test/foreign.png", "gone.png", "moved.png", "away.png", "no.png", "/"]
    practice.add(
        PracticeDomain("b.test"),
        shop(
            "".join(f'<img src="{source}">' for source in images),
            head,
            s_css="body { background: url('bg.png') }",
            i_png=b"icon",
            j_js="go()",
            big_png=big,
            bg_png=b"bg",
            moved_png=redirect("/big.png"),
            away_png=redirect("http://b.test/x.png"),
            robots_txt="User-agent: *\nDisallow: /no",
        ),
    )
    result = scan(practice_context, types=CONTENT, delay=delay)
    stored = sorted(document.url.removeprefix("https://a.test") for document in result.documents)
    assert stored == ["/", "/bg.png", "/big.png", "/i.png", "/j.js", "/s.css"]
    assert next(each for each in result.documents if each.body == big).header("content-type") == "image/png"
    content = result.done.facts["content"]
    assets = {asset.url.removeprefix("https://a.test/"): asset for asset in content.assets}
    assert [name for name, asset in assets.items() if asset.icon] == ["i.png"]
    assert assets["moved.png"].sha256 == assets["big.png"].sha256 == hashlib.sha256(big).hexdigest()
    assert (assets["gone.png"].status, assets["no.png"].end) == (404, "robots_denied")
    assert len(result.web.exchanges) == 8
    assert len(result.web.exchanges + content.exchanges) == len(practice.requests)
    assert not [url for url in urls_asked(practice) if "b.test" in url]
    assert all(len(outcome.state) < 20_000 for outcome in result.outcomes[:-1])
    assert min(rests(practice, "a.test")) >= delay - 0.005
    assert_orderly(practice)


@pytest.mark.parametrize(("limit", "over"), [(0, 0), (3, 7)])
def test_the_limit_on_assets(practice, practice_context, limit, over):
    practice.add(shop("".join(f"<img src={n}.png>" for n in range(10))))
    content = scan(practice_context, types=CONTENT, max_assets=limit).done.facts["content"]
    assert (content.pages, content.assets_over_limit) == (("https://a.test/",), over)
    assert len(practice.requests) == 8 + limit


def test_another_host_of_the_site_has_its_robots_txt_read_and_the_usual_favicon_is_tried(practice, practice_context):
    pages = {"/": html("Shop", "<img src=//cdn.a.test/x.png>"), "/x.png": b"x", "/favicon.ico": b"icon"}
    practice.add(PracticeDomain("a.test", pages=pages, records=[f"cdn A {addresses.WEB}"]))
    result = scan(practice_context, types=CONTENT)
    assets = [(asset.url, asset.icon) for asset in result.done.facts["content"].assets]
    assert assets == [("http://cdn.a.test/x.png", False), ("http://a.test/favicon.ico", True)]
    assert "cdn" not in repr(result.web)
    assert_orderly(practice)


def test_a_foreign_page_is_stored_without_its_assets(practice, practice_context):
    practice.add(shop("<img src=x.png>"), PracticeDomain("b.test", pages={"/": redirect("https://a.test/")}))
    assert [document.url for document in scan(practice_context, "b.test", types=CONTENT).documents] == [
        "https://a.test/"
    ]
    assert "https://a.test/x.png" not in urls_asked(practice)


def page(source, *headers):
    return Document("http://a.test/dir/page", 200, (("Content-Type", "text/html"), *headers), source.encode())


def test_where_assets_are_named():
    source = """<base href=/b/><style>/* url(no) */ @import "1"; @font-face { src: url(no) }</style>
        <img src="data:,x" srcset="2 1x,3, 4,5 2x"><video><source src=no></video><p style='background:URL("6")'>
        <link rel=canonical href=no><img src=""><img src="http://[bad">"""
    assert links.asset_links(page(source)) == ([], [f"http://a.test/b/{name}" for name in ("1", "2", "3", "4,5", "6")])


def test_page_links_honour_nofollow():
    source = '<a href="x#1">.</a><a href=x></a><a href=y rel="ugc NOFOLLOW"></a><a href=mailto:a></a><iframe src=/z>'
    assert links.page_links(page(source)) == ["http://a.test/dir/x", "http://a.test/z"]
    assert links.page_links(page('<meta name=ROBOTS content="index,nofollow">' + source)) == []
    assert links.page_links(page(source, ("X-Robots-Tag", "none"))) == []
