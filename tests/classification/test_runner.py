from dataclasses import dataclass

import pytest

from classification.registry import classifier, classifiers
from classification.results import CouldNotTell, Finding, FindingKind, Missing, NotApplicable, label
from classification.runner import Result, Runner

ODD = FindingKind("x.odd", "info", "Odd", "Make it even.")


@dataclass(frozen=True)
class Length:
    length: int | None = label("x.length", "Length")
    unknown: int | None = label("x.unknown", "Unknown")
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Double:
    double: int | None = label("x.double", "Double")


@dataclass(frozen=True)
class Seen:
    seen: str | None = label("x.seen", "Seen")


@pytest.fixture
def calls(empty_registry):
    made = []

    @classifier("double", version=1)
    def double(length: Length) -> Double:
        return Double(2 * length.length)

    @classifier("length", version=2, findings=[ODD])
    def length(text: str) -> Length:
        made.append(text)
        if error := {"?": CouldNotTell("unsure"), "-": NotApplicable("none"), "!": KeyError("secret")}.get(text):
            raise error
        return Length(len(text), findings=(ODD("It is odd."),) if len(text) % 2 else ())

    @classifier("seen", version=1)
    def seen(length: Length | Missing, number: int | None) -> Seen:
        return Seen(f"{getattr(length, 'reason', 'a length')}, {number}")

    return made


def test_results_feed_each_other_and_each_runs_once(calls):
    results = Runner().run({str: "abc", int: 1})
    finding = Finding("x.odd", "info", "It is odd. Make it even.")
    assert results["length"] == Result(2, "done", "", {"x.length": 3}, (finding,))
    assert results["double"].labels == {"x.double": 6}
    assert calls == ["abc"]


def test_only_the_wanted_are_returned_and_zero_is_a_value(calls):
    assert Runner().run({str: ""}, [classifiers()["double"]]) == {"double": Result(1, "done", "", {"x.double": 0})}


@pytest.mark.parametrize(
    ("inputs", "own", "next_one", "reason"),
    [
        ({}, "skipped", "skipped", "not scanned"),
        ({str: Missing("no site", absent=True)}, "absent", "absent", "no site"),
        ({str: "?"}, "skipped", "skipped", "unsure"),
        ({str: "-"}, "absent", "absent", "none"),
        ({str: "!"}, "failed", "skipped", "length failed with KeyError"),
    ],
)
def test_no_value_is_passed_on_with_its_reason(calls, inputs, own, next_one, reason):
    results = Runner().run(inputs)
    assert (results["length"].status, results["length"].reason) == (own, reason)
    assert results["length"].determined == (own == "absent")
    assert results["double"].status == next_one
    assert results["seen"].labels == {"x.seen": f"{reason}, None"}


def test_reaches_looks_through_other_classifiers(calls):
    assert Runner().reaches(classifiers()["double"], str)
    assert not Runner().reaches(classifiers()["double"], int)
