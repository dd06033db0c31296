import os
import subprocess
import sys
import unicodedata
from itertools import product

from classification.pages.fingerprint import bands, is_near
from scans.probes.web.facts import Asset, ContentFacts
from tests.classification.classifiers.sample_pages import BAKERY, labels, page, results

GOODS = ["".join(letters) for letters in product("bdklmr", "aeiou", "nst", "aeo")]


def shop(name, price):
    items = "".join(f'<li class="item"><a href="/{each}">{each}</a> <b>{price}.95</b></li>' for each in GOODS)
    return labels(page(f"<title>{name} outlet</title><ul>{items}</ul><p>© {name}</p>"))["content.fingerprint"]


def test_one_template_under_two_names_is_near_and_another_page_is_not():
    one, two, other = shop("alpha", 19), shop("omega", 24), labels(page(BAKERY))["content.fingerprint"]
    assert is_near(one, two) and set(bands(one)) & set(bands(two))
    assert not is_near(one, other) and not set(bands(one)) & set(bands(other))


def test_accents_written_apart_from_their_letters_change_nothing():
    html = "<title>Doména je na prodej</title><h1>Tato doména je na prodej</h1><p>Napište nám svou nabídku.</p>"
    assert labels(page(html))["content.type"] == "parked"
    apart, together = (labels(page(unicodedata.normalize(form, html))) for form in ("NFD", "NFC"))
    assert apart | {"web.title": together["web.title"]} == together


def test_every_process_gives_the_same_fingerprint():
    code = (
        "import sys; from classification.saved_pages import saved_page;"
        "from classification.pages.fingerprint import fingerprint;"
        "print(fingerprint(saved_page(sys.stdin.buffer.read()).outline))"
    )
    env = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], input=BAKERY, text=True, env=env)
    assert printed.strip() == labels(page(BAKERY))["content.fingerprint"]


def test_an_empty_page_resembles_nothing():
    assert "content.fingerprint" not in labels(page(""))


def favicon(*assets):
    return results(ContentFacts(("https://shop.test/",), assets))["content_favicon"]


def test_the_favicon_is_the_fetched_icon():
    logo = Asset("/logo.png", "reply", 200, "aa")
    assert favicon(logo, Asset("/i.ico", "reply", 200, "bb", icon=True)).labels == {"content.favicon": "bb"}
    missing = favicon(logo, Asset("/i.ico", "reply", 404, "cc", icon=True))
    assert (missing.status, missing.labels) == ("done", {})
    assert favicon(Asset("/i.ico", "no_reply", icon=True)).status == "skipped"
