import re

from lxml import etree

from abuse import preview
from scans.probes.contract import Document
from scans.probes.web import markup
from tests.abuse.hostile import tricks


def test_nothing_is_left_that_runs_fetches_or_navigates():
    tree = markup.parse(preview.sanitise("<h1>Bank</h1>" + tricks("http://trap.test"))).root
    elements = list(tree.iter(etree.Element))
    harmless = "html head meta title style body h1 a div button input img table tbody tr td p select textarea"
    assert {each.tag for each in elements} <= set(harmless.split())
    attributes = {name for each in elements for name in each.attrib}
    assert attributes <= {"charset", "id", "title", "disabled", "type", "style"}
    styles = " ".join(tree.xpath("//style/text() | //@style"))
    assert not re.search(r"url\(|@import|image-set|\\", styles, re.I)
    assert tree.xpath("//h1/text() | //a/text() | //a/@title") == [
        "Bank",
        "Leads to hxxp[://]trap[.]test/link",
        "Continue",
    ]


def test_stored_images_and_style_sheets_are_taken_in_up_to_a_budget():
    stored = {
        "http://a.test/css/s.css": ("text/css", b"h1{background:url(../logo.png)}</style><script>"),
        "http://a.test/logo.png": ("image/png", b"PNG"),
        "http://a.test/odd.png": ('image/png"onerror="x', b"PNG"),
        "http://a.test/large.png": ("image/png", bytes(1_000_000)),
    }
    documents = {url: Document(url, 200, (("Content-Type", kind),), body) for url, (kind, body) in stored.items()}
    source = '<link rel=stylesheet href=css/s.css><img src=/logo.png><img src=odd.png><img src="http://[">'
    written = preview.sanitise(source + "<img src=large.png>" * 100, "http://a.test/", documents.get)
    assert "h1{background:url(data:image/png;base64,UE5H)}" in written and "<script" not in written
    assert '<img src="data:image/png;base64,UE5H"><img><img>' in written
    assert len(written) < 1.4 * preview.ASSET_BUDGET


def test_the_body_keeps_its_looks():
    assert '<body bgcolor="red"><p>a</p>' in preview.sanitise("<body bgcolor=red onload=go()><p>a")


def test_open_formatting_tags_do_not_multiply():
    source = "<p>" + "".join(f"<b id={number}>" for number in range(400)) + "<div>x</div>" * 5000
    written = preview.sanitise(source)
    assert written.count("x") >= 5000
    assert len(written) < 50 * len(source)


def test_the_last_pass_removes_what_the_writer_let_through(monkeypatch):
    slip = '<p onclick="go()">a<script>go()</script><img src="http://trap.test/"><a href="/next">b</a></p>'
    monkeypatch.setattr(preview._PreviewWriter, "write", lambda *_: [slip])
    assert preview.sanitise("").endswith("<p>a<img><a>b</a></p>")
