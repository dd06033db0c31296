import codecs
import sys

import pytest
import webencodings
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.web import markup

CZECH = "Žluťoučký kůň"


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (codecs.BOM_UTF8 + CZECH.encode(), "text/html; charset=windows-1250"),
        (codecs.BOM_UTF16_BE + CZECH.encode("utf-16-be"), ""),
        (f"<meta charset=utf-8>{CZECH}".encode("cp1250"), 'text/html; Charset="windows-1250"'),
        (f"<!-- <meta charset=koi8-r> --><meta charset='latin2'>{CZECH}".encode("iso-8859-2"), "text/html; charset=no"),
        (f'<meta http-equiv=content-type content="text/html; charset=cp1250">{CZECH}'.encode("cp1250"), ""),
        (f"<meta charset=utf-16>{CZECH}".encode(), ""),
        (CZECH.encode(), "text/html"),
    ],
)
def test_text_is_decoded_by_mark_header_meta_then_utf8(body, content_type):
    assert markup.decode(body, content_type).endswith(CZECH)


def test_a_last_character_that_was_cut_off_leaves_the_rest_utf8():
    assert markup.decode(CZECH.encode() + b"\xc5", "text/html") == f"{CZECH}\ufffd"


@pytest.mark.parametrize("content_type", ["", "text/html; charset=iso-8859-1"])
def test_the_last_resort_and_latin_1_are_windows_1252(content_type):
    assert markup.decode(b"\x80 caf\xe9 ", content_type) == "€ café "


def test_every_encoding_that_browsers_know_decodes_any_bytes():
    for name in webencodings.LABELS:
        assert markup.decode(bytes(range(256)), f"text/html; charset={name}")


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [("", b"\n<TITLE>a", True), ("", b"plain", False), ("text/plain", b"<html>", False), ("TEXT/HTML", b"", True)],
)
def test_only_a_missing_type_is_sniffed(content_type, body, expected):
    assert markup.is_html(content_type, body) is expected


@given(st.binary(max_size=200))
def test_any_bytes_give_a_tree(body):
    assert markup.parse(markup.decode(body)).root.tag == "html"


def test_nothing_but_the_caller_holds_a_parsed_tree():
    root = markup.parse("<title>a</title><p>b").root
    assert sys.getrefcount(root) == 2  # the variable and the argument


def text_of(source):
    return "".join(markup.parse(source).root.xpath("//text()[not(parent::script)]"))


@pytest.mark.parametrize(
    "start",
    [
        "<div>" * 10_000,
        "<p></p></body></html>",
        "<noscript><!--</noscript>",
        "<noscript><a href='</noscript>",
        "<script/><!--</script>",
        "<svg><title/><script></svg>",
        "<svg><p><script><!--</script>",
        '<a"b {=1 \x01=&#1;>',
    ],
    ids=lambda start: ascii(start[:30]),
)
def test_text_that_a_browser_shows_is_in_the_tree(start):
    assert text_of(f"{start}PayPal") == "PayPal"
    assert not markup.parse(f"{start}PayPal").cut_short


def test_what_follows_an_unclosed_element_in_a_noscript_is_outside_it():
    assert markup.parse("<noscript><div></noscript><p>a").root.xpath("/html/body/p/text()") == ["a"]


def test_a_repeated_html_or_body_tag_adds_its_attributes():
    root = markup.parse("Warning<html lang=nl><body id=a onload=go()><body id=b><p>").root
    assert root.get("lang") == "nl"
    assert [dict(body.attrib) for body in root.iter("body")] == [{"id": "a", "onload": "go()"}]


@pytest.mark.parametrize(
    "source",
    [
        "<b>" * 20_000 + "</x>" * 20_000,
        "<input " + " ".join(f"a{number}" for number in range(300)) + " type=password>",
        "<noscript><div></noscript>" * 10_000,
        "<script a='>'/><!--</script>PayPal",
    ],
    ids=["stray end tags", "attributes", "restarts", "an odd script tag"],
)
def test_a_page_that_was_not_read_whole_says_so(source):
    assert markup.parse(source).cut_short


TAG_NAMES = st.sampled_from(
    [
        "html",
        "head",
        "body",
        "svg",
        "noscript",
        "script",
        "title",
        "embed",
        "p",
        "td",
        "a:b",
        "a{b}",
        "é",
        "zonewatch-body",
    ]
)
TAG_FORMS = st.sampled_from(["<{}>", "</{}>", "<{}/>", "<{} ", "<p {}=&#1;>", "<!--{}", "-->"])


@given(st.lists(st.builds(str.format, TAG_FORMS, TAG_NAMES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_markup_gives_one_tree_with_at_most_one_body(source):
    root = markup.parse(source).root
    assert root.tag == "html"
    assert root.findall(".//body") == root.findall("body")[:1]
