import html
import html.entities
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abuse.hunting.text_search import TextSearch
from scans.probes.contract import Document


def find(text, body, content_type="text/html"):
    body = body if isinstance(body, bytes) else body.encode()
    return TextSearch(text).search([Document("", 200, (("Content-Type", content_type),), body)])[0]


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("verify your account", "<p>VERIFY\n   your&nbsp;<b>Account</b></p>"),
        ("paypal", "<p>Pay<!-- a > b -->P<span title='>'>a</span><script>if(a<b)c()</script>l</p>"),
        ("paypal", "<p>&#80;&#x61;y&shy;P\u200bal</p>"),
        ("log in now", "<table><td>Log in</td><td>now</td></table>"),
        ("café crème", "<p>Caf&eacute; cr&#232;me</p>"),
        ("café crème", "<p>CAFÉ CRÈME</p>".encode("cp1252")),
        ("café", "<p>cafe\u0301</p>"),
        ("šum", "<p>&#154;um</p>"),
        ("проверка счёта", '<meta charset="koi8-r"><p>Проверка <i>счёта</i></p>'.encode("koi8-r")),
        ("ログイン", '<meta charset="shift_jis"><p>ログ<b>イン</b></p>'.encode("shift_jis")),
        ("οδός", "<p>ΟΔΌΣ</p>"),
        ("paypal", "<p>&#80;ayPal</p>".encode("utf-16")),
        ('<input name="pw">', '<form><INPUT  name="pw"></form>'),
        ('title="x &amp; y"><b', '<a title="x &amp; y"><b>z</b></a>'),
        ('<a href="?a=1&b=2">', '<a href="?a=1&amp;b=2">z</a>'),
        ("send(card)", "<script>send(card)</script>"),
        ("AT&T store", "<p>AT&amp;T <b>store</b></p>"),
        ("a <b> c", "<p><i>a</i> &lt;b&gt; <i>c</i></p>"),
        ("€ 5", "<p>&euro; 5</p>"),
        ("(.*", "<p>(.*</p>"),
        ("paypal", f"<p>&#{'9' * 5000};&#{'0' * 5000}80;aypal</p>"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_it_finds(text, body):
    assert find(text, body)


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("paypal", "<p>pay pal</p>"),
        ("paypal", "<li>pay</li><li>pal</li>"),
        ("café", "<p>cafe</p>"),
        ("a.c", "<p>abc</p>"),
        ("verify your account", "<p>verify</p><p>that</p><p>your account</p>"),
    ],
)
def test_it_does_not_find(text, body):
    assert not find(text, body)


def test_the_header_names_the_encoding():
    assert find("привет", "<p>Привет</p>".encode("cp1251"), "text/html; charset=windows-1251")


def test_the_excerpt_keeps_the_case_and_no_control_characters():
    excerpt = find("your account", "<p>Check\x1b <b>Your</b> Account today</p>")
    assert (excerpt.place, excerpt.matched, excerpt.after) == ("text", "Your Account", " today")
    assert excerpt.before.startswith("Check") and "\x1b" not in excerpt.before


@pytest.mark.parametrize("piece", ["y<!--", "y<a y>", 'y<"', "y<script>", "y&#", "y<", "y" + " " * 50])
def test_a_page_that_is_made_to_be_slow_is_searched_to_its_end(piece):
    assert find("y zqx", piece * (200_000 // len(piece)) + " y zqx")


BETWEEN_LETTERS = ["", "", "<b></b>", "<!-- > -->", "&shy;", '<span title="a>b"></span>', "<style>a{}</style>", "<wbr>"]
SPACES = [" ", "\n\t ", "&nbsp;", "<br>", "</p><p>", " <i> "]


@st.composite
def disguised(draw):
    words = draw(st.lists(st.text("abqz19éñж&<.'\"_-;#", min_size=1, max_size=5), min_size=1, max_size=3))
    source = ""
    for character in " ".join(words):
        name = html.entities.codepoint2name.get(ord(character))
        spellings = [html.escape(character), html.escape(character.upper()), f"&#{ord(character)};"]
        spellings += [f"&#X{ord(character):04X};", html.escape(unicodedata.normalize("NFD", character))]
        spellings += [f"&{name};"] if name else []
        source += draw(st.sampled_from(SPACES if character == " " else spellings))
        source += draw(st.sampled_from(BETWEEN_LETTERS))
    return " ".join(words), source


@settings(max_examples=50)
@given(disguised(), st.sampled_from(["utf-8", "utf-16", "gb18030"]))
def test_no_spelling_of_a_text_is_missed(example, encoding):
    text, source = example
    assert find(text, f'<meta charset="{encoding}"><p>Lorem {source} ipsum'.encode(encoding))


@settings(max_examples=50)
@given(st.text("ab1é&<>/!-;#=\"' ", min_size=1, max_size=12).filter(str.strip))
def test_any_piece_of_the_source_is_found(text):
    assert find(text, f"<p>Lorem {text} ipsum")
