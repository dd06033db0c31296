import codecs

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
        (CZECH.encode() + b"\xc5", "text/html"),
    ],
)
def test_text_is_decoded_by_mark_header_meta_then_utf8(body, content_type):
    assert markup.decode(body, content_type).endswith(CZECH)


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
    assert markup.parse(markup.decode(body)).tag == "html"
