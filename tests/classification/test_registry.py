import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from classification import registry
from classification.registry import Need, classifier, classifiers, finding_kinds, label_specs
from classification.results import FindingKind, Missing, label
from classification.saved_pages import PageClassifier, labels_of, saved_page

pytestmark = pytest.mark.usefixtures("empty_registry")
ODD = FindingKind("x.odd", "info", "Odd", "Look.")


@dataclass(frozen=True)
class Size:
    size: int | None = label("x.size", "Size")
    words: str | None = label("x.words", "Words", quotes_page=True)
    private: int = 0


@dataclass(frozen=True)
class AlsoSize:
    size: int | None = label("x.size", "Size")


@dataclass(frozen=True)
class Nothing:
    pass


def test_the_signature_declares_inputs_labels_and_findings():
    @classifier("size", version=3, findings=[ODD])
    def size(a: int, b: str | None, c: Missing | bytes) -> Size:
        """How big?"""

    made = classifiers()["size"]
    assert made.needs == (Need(int, False), Need(str, True), Need(bytes, True, told_why=True))
    assert (made.version, made.description) == (3, "How big?")
    assert {name: spec.facet for name, spec in label_specs().items()} == {"x.size": True, "x.words": False}
    assert finding_kinds() == {"x.odd": ODD}


@pytest.mark.parametrize(("name", "result"), [("size", Nothing), ("other", Size), ("other", AlsoSize)])
def test_a_name_result_or_label_cannot_be_taken_twice(name, result):
    def size() -> Size: ...
    def other() -> result: ...

    classifier("size", version=1)(size)
    with pytest.raises(ValueError, match="repeats"):
        classifier(name, version=1)(other)


def test_missing_annotations_are_refused():
    def untyped(page) -> Size: ...
    def plain(page: int) -> dict: ...

    with pytest.raises(TypeError, match="each parameter"):
        classifier("untyped", version=1)(untyped)
    with pytest.raises(TypeError, match="dataclass"):
        classifier("plain", version=1)(plain)


def test_the_manuals_example_works_as_an_installed_package(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "writing-a-classifier.md").read_text()
    module, test = re.findall(r"```python\n(.*?)```", manual, re.S)[:2]
    group, entry = re.search(r'\[project\.entry-points\."(.*)"\]\n(.*)', manual).groups()
    (tmp_path / "zonewatch_cookies.py").write_text(module)
    (info := tmp_path / "zonewatch_cookies-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: zonewatch-cookies\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n" + entry.replace('"', ""))
    monkeypatch.syspath_prepend(tmp_path)
    registry._import_modules.cache_clear()
    try:
        results = PageClassifier().results(saved_page(b'<script src="https://consent.cookiebot.com/uc.js"></script>'))
        assert labels_of(results) == {"content.consent_tool": "cookiebot"}
        exec(test, names := {})
        names["test_consent_tool"]()
    finally:
        sys.modules.pop("zonewatch_cookies", None)
