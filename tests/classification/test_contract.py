"""What every registered classifier must do."""

import json
import random

import pytest

from classification.inputs import Page
from classification.registry import classifiers, label_specs
from classification.results import Missing
from classification.runner import Runner
from classification.signals import DEFAULT_POLICY, AbusePolicy
from scans.probes.contract import Document
from tests.classification.classifiers.sample_pages import PHISH, subject

EACH = pytest.mark.parametrize("classifier", classifiers().values(), ids=list(classifiers()))


@EACH
def test_it_describes_itself(classifier):
    assert classifier.description and classifier.version >= 1
    assert (
        classifier.labels
        or classifier.findings
        or any(need.type is classifier.result_type for other in classifiers().values() for need in other.needs)
    )
    assert all("." in spec.name and spec.title for spec in classifier.labels.values())


@EACH
@pytest.mark.parametrize("absent", [False, True])
def test_with_all_inputs_missing_it_neither_fails_nor_says_anything(classifier, absent):
    inputs = {need.type: Missing("missing", absent) for need in classifier.needs}
    result = Runner().run(inputs, [classifier])[classifier.name]
    assert result.status != "failed"
    assert not result.labels and not result.findings


HOSTILE = {
    "random": random.Random(0).randbytes(100_000),
    "elements": b"<p>a</p>" * 100_000,
    "nesting": b"<div><h1>" * 50_000,
    "word": b"<title>" + b"a" * 500_000,
    "prices": b"<p>cart " + b"$1 0,0 kr 1.1.1 (0 -99% " * 20_000,
    "links": b'<a href="//[">x</a><a href="http://..:x/">y</a><form action="//\xff\x1b"><input type=password>' * 200,
    "odd tags": "<a\u2003b><é:x y>\u2028<a\x1cb>text \x85 \u1680 ᠎ İ".encode() * 50,
    "surrogates": b"<title>&#xd800;&#0;</title><html lang='&#xdfff;'><meta name=generator content=wordpress&#27;9>",
    "phishing": PHISH.encode(),
}


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", "image/png", ""])
@pytest.mark.parametrize("body", HOSTILE.values(), ids=list(HOSTILE))
def test_a_hostile_page_gives_small_plain_labels(body, content_type):
    page = Page(Document("https://shop.test/", 200, (("Content-Type", content_type),), body))
    results = Runner().run({Page: page, AbusePolicy: DEFAULT_POLICY, type(subject()): subject()})
    assert not [name for name, result in results.items() if result.status == "failed"]
    labels = {name: value for result in results.values() for name, value in result.labels.items()}
    assert labels.keys() <= label_specs().keys()
    assert len(json.dumps(labels, ensure_ascii=False, allow_nan=False).encode()) < 5000
