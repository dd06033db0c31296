import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classification.inputs import Page
from classification.pages.contents import FormField
from classification.pages.outline import Outline
from classification.pages.words import Words
from scans.probes.contract import Document
from scans.probes.web.html_tree import MAX_ELEMENTS

PAGE = """<!doctype html><html lang=NL><head><svg><title>Logo</title></svg><title> Caf&eacute;
 Zee </title><meta name=generator content="Hugo 1"><meta NAME=Description content="Fish"><style>p {}</style>
<link rel=canonical href="https://a.test/"><script src=/a.js></script><script>if (a < b) go("<p>")</script>
<body class="home page" data-theme=dark><h1>Fresh <b>fish</b></h1><p>Daily<img src="data:,x"><a href=/menu>Menu</a>
<form action=in.php><label>Your PIN</label><input name=pin id=p placeholder=1234><input type=HIDDEN name=token>
<select name=day><option>Monday<option>Tuesday</select><textarea name=note>Draft</textarea></form>End"""


def test_what_a_page_gives():
    outline = Outline(PAGE)
    assert (outline.title, outline.language, outline.headings) == ("Café Zee", "nl", ["Fresh fish"])
    assert outline.text == "Fresh fish Daily Menu Your PIN End"
    assert (outline.links, outline.actions, outline.resources) == (["/menu"], ["in.php"], ["https://a.test/", "/a.js"])
    assert (outline.generators, outline.meta) == (["Hugo 1"], {"description": "Fish", "canonical": "https://a.test/"})
    assert outline.scripts == ['if (a < b) go("<p>")']
    assert {"home page", "data-theme", "p", "token"} <= set(outline.names)
    assert [field.kind for field in outline.fields] == ["text", "hidden", "select", "textarea"]
    assert outline.visible_fields[0] == FormField("text", "pin p 1234", "Menu Your PIN")


@pytest.mark.parametrize(
    "source",
    [
        "Pay<!-- x -->Pal",
        "Pay\0Pal",
        "&#80;ay&#x50;al",
        "<svg><style></svg>PayPal",
        "<noscript><script></noscript>PayPal",
        "<noscript><textarea></noscript>PayPal",
        "</body></html>PayPal",
        "<div>" * 1000 + "PayPal",
    ],
    ids=lambda source: repr(source[:30]),
)
def test_text_that_a_browser_shows_cannot_be_hidden(source):
    assert Outline(source).text == "PayPal"


def test_a_site_that_is_all_in_noscript_is_read():
    outline = Outline("<noscript>Turn on scripts<h1>Topics</h1><a href=/t/1>Welcome</a></noscript>Footer")
    assert (outline.text, outline.fallback, outline.links) == ("Topics Welcome Footer", ["Turn on scripts"], ["/t/1"])


@pytest.mark.parametrize(("kind", "text"), [("application/xhtml+xml", "Hello"), ("text/html", "")])
def test_only_xhtml_closes_a_script_with_a_slash(kind, text):
    page = Page(Document("", 200, (("content-type", kind),), b'<script src="/a.js"/><p>Hello</p>'))
    assert page.outline.text == text


def test_a_plug_in_still_gets_a_tree():
    page = Page(Document("", 200, (("content-type", "text/html"),), PAGE.encode()))
    assert page.tree.xpath("//h1/b/text()") == ["fish"]


@pytest.mark.parametrize("count", [3, 100])
def test_words_are_split_at_few_and_at_many_kinds_of_symbol(count):
    text = "".join(f"Sl\xadö{chr(0x2600 + number)}" for number in range(count))
    assert Words(text).sequence == ["slö"] * count


HOSTILE = {
    "open formatting tags": "<p>" + "".join(f"<b a={n}>" for n in range(400)) + "<p>x" * 400_000,
    "a long class on an open tag": '<p><b class="' + "a " * 500_000 + '">' + "<p>x" * 200_000,
    "end tags in a deep image": "<svg>" + "<g>" * 2900 + "</x>" * 490_000,
    "attributes": "<a " + " ".join(f"data-{n}" for n in range(150_000)) + ">",
    "escaped noscripts": "".join(f"&{'amp;' * n}lt;svg>&{'amp;' * n}lt;noscript>" for n in range(500)).join(
        ["<svg><noscript>", "".join(f"&{'amp;' * n}lt;/noscript>" for n in reversed(range(500))) + "</noscript>"]
    ),
    "end tags of noscript": "<noscript>" + "x" * 1_000_000 + "</noscript>" * 90_000,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_page_costs_no_more_than_its_size(name):
    source, start = HOSTILE[name], time.thread_time()
    outline = Outline(source)
    assert time.thread_time() - start < 10  # quadratic work would take minutes
    assert len(outline.tags) <= MAX_ELEMENTS
    assert sum(map(len, outline.names + outline.pieces)) <= len(source)


NAMES = st.sampled_from(
    ["a", "h1", "svg", "title", "script", "noscript", "input", "option", "textarea", "meta", "math"]
)
TAGS = st.builds(str.format, st.sampled_from(["<{}>", "</{}>", "<{}/>", "<{} href=x class='", "<!--{}", "-->"]), NAMES)


@given(st.lists(TAGS | st.text(max_size=4), max_size=40).map("".join))
def test_any_markup_gives_clean_pieces(source):
    outline = Outline(source)
    assert all(piece and piece == piece.strip() and "\0" not in piece for piece in outline.pieces)
    assert len(outline.headings) <= 4
    assert len(outline.words.hashes) == len(outline.words.terms)
