"""Pages of our own writing for each kind of abuse, and honest ones that come close. A rule change must lose none."""

import tomllib
from pathlib import Path

import pytest

from classification.signals import page_signals
from tests.classification.classifiers.sample_pages import BAKERY, labels, page

PARTS = {
    "{site}": BAKERY + "".join(f'<p>Brood {n} rijst een hele nacht. <a href="/{n}">Meer</a></p>' for n in range(9)),
    "{goods}": "".join(f"<p>Wool coat € {80 + n},95 <b>Add to cart</b></p>" for n in range(12)),
    "{numbered}": "".join(f"<p><b>Runner {n}</b> <s>189,95 €</s> 59,95 € <b>Add to cart</b></p>" for n in range(12)),
    "{reduced}": "".join(f"<p>Wool coat <s>€ 189,95</s> € {50 + n},95 <b>Add to cart</b></p>" for n in range(12)),
}
FOLDER = Path(__file__).with_name("abuse_pages")
FILES = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in FOLDER.glob("*.toml")}


def pages(side):
    return [
        pytest.param(signal, html, id=f"{signal}-{kind}-{name}")
        for signal, kinds in sorted(FILES.items())
        for kind, sides in kinds.items()
        for name, html in sides[side].items()
    ]


def judged(html, **options):
    for mark, part in PARTS.items():
        html = html.replace(mark, part)
    return labels(page(html, **options))


@pytest.mark.parametrize(("signal", "html"), pages("abusive"))
def test_abuse_is_found_with_reasons(signal, html):
    found = judged(html)
    assert found.get(f"abuse.{signal}") is True, found.get(f"abuse.{signal}_reasons")
    assert found["abuse.flagged"] is True
    assert found[f"abuse.{signal}_reasons"]


@pytest.mark.parametrize(("signal", "html"), pages("honest"))
def test_a_near_miss_is_clean(signal, html):
    found = judged(html)
    assert found["abuse.flagged"] is False, [found[each.reasons_label] for each in page_signals()]


@pytest.mark.parametrize("signal", FILES)
def test_a_page_that_was_cut_short_is_never_clean(signal):
    assert f"abuse.{signal}" not in judged("{site}", truncated=True)


def test_each_signal_that_judges_pages_has_pages():
    modules = {each.name: each.classifier.function.__module__ for each in page_signals()}
    assert {name for name, module in modules.items() if module.startswith("classification.")} <= FILES.keys()
