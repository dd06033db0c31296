import pytest

from classification.saved_pages import saved_page
from tests.classification.classifiers.sample_pages import BAKERY, labels, page


@pytest.mark.parametrize(
    ("html", "language"),
    [
        (BAKERY, "nl"),
        (f'<html lang="en-US">{BAKERY}<script>{"var the = window.and.the.other;" * 50}</script>', "nl"),
        ("<p>Každé ráno pečeme čerstvý chléb a koláče pro celé město.</p>", "cs"),
        ("<p>Eg veit ikkje kva me skal gjere i morgon, men det vert nok ein fin dag.</p>", "no"),
        ("<p>私たちは毎朝パンを焼いています。</p>", "ja"),
        ('<html lang="de_AT"><p>Start</p>', "de"),
        ('<html lang="xx"><p>Start</p>', None),
        ("<p>12345 67890 -- 2030</p>", None),
    ],
)
def test_language(html, language):
    assert labels(page(html)).get("content.language") == language


def test_cyrillic_in_an_unannounced_encoding():
    text = "<p>Каждое утро наша пекарня выпекает свежий хлеб и пироги для жителей города.</p>"
    assert labels(saved_page(text.encode("cp1251")))["content.language"] == "ru"


BANNER = "<p>We and our partners use cookies on this site to learn from your visit. By going on you agree to that."


def test_a_banner_in_the_declared_language_does_not_decide():
    text = "".join(f"<p>Leipomomme numero {n} paistaa joka aamu tuoretta leipää koko kaupungille." for n in range(20))
    assert labels(page(f'<html lang="en">{BANNER}{text}'))["content.language"] == "fi"
