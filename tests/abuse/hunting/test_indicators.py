import pytest
from hypothesis import given
from hypothesis import strategies as st

from abuse.hunting.indicators import Indicator, extract, readings
from classification.inputs import Page
from tests.support.sites import document

BITCOIN = "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa"
SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"
ETHEREUM = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
TRON = "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"


def found(page):
    return {str(each) for each in extract(Page(document("https://www.shop.test/", page)))}


@pytest.mark.parametrize(
    ("page", "indicator", "typed"),
    [
        ("<script>ga('create','UA-4471902-3')</script>", "analytics:UA-4471902", "ua-4471902-1"),
        ("<script>gtag('config','G-7K2M9QW4ZP')</script>", "analytics:G-7K2M9QW4ZP", "g-7k2m9qw4zp"),
        ('<iframe src="/ns.html?id=GTM-5P3SZ"></iframe>', "analytics:GTM-5P3SZ", "GTM-5P3SZ"),
        ('<ins data-ad-client="ca-pub-1234567890123456">', "analytics:pub-1234567890123456", "ca-pub-1234567890123456"),
        ("<script>fbq('init', '123456789012345')</script>", "analytics:meta-123456789012345", "123456789012345"),
        (
            '<script src="//CDN.Kit.example/a.js"></script>',
            "script_host:cdn.kit.example",
            "hxxps://cdn.kit[.]example/a",
        ),
        ('<script src="http://192.0.2.7:81/a.js"></script>', "script_host:192.0.2.7", "192.0.2.7"),
        ('<form action="mailto:Drop@mail.example?subject=x">', "form_target:drop@mail.example", "drop@mail.example"),
        (f"<p>Send to {BITCOIN}.</p>", f"wallet:{BITCOIN}", f"bitcoin:{BITCOIN}"),
        (f'<input value="{SEGWIT.upper()}">', f"wallet:{SEGWIT}", SEGWIT),
        (f"<script>to='{ETHEREUM}'</script>", f"wallet:{ETHEREUM.lower()}", ETHEREUM),
        (f"<p>{TRON}</p>", f"wallet:{TRON}", TRON),
        ("<p>Ring +31 (0)20 123&nbsp;4567</p>", "phone:+31201234567", "0031 20 1234567"),
        ('<a href="tel:%2B1-888-555-0142">', "phone:+18885550142", "+1 (888) 555-0142"),
        ('<a href="https://wa.me/31612345678">', "phone:+31612345678", "31612345678"),
        ("<p>Telephone: 038-1234567</p>", "phone:0381234567", "+31 38 123 4567"),
        (f"<script>t='5123456789:AA{'x' * 33}'</script>", "telegram_bot:5123456789", f"5123456789:AA{'x' * 33}"),
    ],
)
def test_an_indicator_is_found_and_can_be_typed_in_other_ways(page, indicator, typed):
    assert found(page) == {indicator}
    assert indicator in map(str, readings(typed))
    assert indicator in map(str, readings(indicator))


def test_a_form_gives_its_host_and_its_path():
    page = '<form action="https://Forms.example/f/AbC?x=1">'
    assert found(page) == {"form_target:forms.example", "form_target:forms.example/f/AbC"}
    assert Indicator("form_target", "forms.example/f/AbC") in readings("https://forms.example/f/AbC")


@pytest.mark.parametrize(
    "page",
    [
        '<script src="/a.js"></script><script src="https://static.shop.test/a.js"></script><form action="next.php">',
        f"<p>{BITCOIN[:-1]}b {SEGWIT[:-1]}5 0x{'0' * 40} {'4' * 95}</p>",
        "<script>ga('create','UA-XXXXX-Y'); gtag('config','G-XXXXXXXXXX'); id='GTM-XXXX'</script>",
        "<p>Order 20261231001 of 2026-12-31 costs 1 234 567.00, and 2+31201234567.</p>",
    ],
)
def test_near_misses_are_no_indicators(page):
    assert found(page) == set()


def test_a_page_cannot_flood_the_index():
    assert len(found("".join(f'<script src="//h{number}.example/"></script>' for number in range(500)))) == 20


PIECES = [
    '<form action="',
    "<script src=",
    '<a href="tel:',
    "//",
    "mailto:",
    '">',
    "+",
    "31 ",
    "é",
    "\0",
    "a.b",
    "[",
    "/",
]


@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_page_gives_short_printable_values(pieces):
    assert all(len(each) < 220 and each.isprintable() for each in found("".join(pieces)))


@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_typed_text_is_read_or_refused(text):
    try:
        assert readings(text)
    except ValueError as error:
        assert " is no " in str(error)
