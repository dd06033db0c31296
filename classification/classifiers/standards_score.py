from collections.abc import Sequence
from dataclasses import dataclass

from classification.inputs import Standing
from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from classification.scoring import PARTS, ScoreTest

_BANDS = {90: "90-100", 70: "70-89", 50: "50-69", 0: "0-49"}  # by lowest score


@dataclass(frozen=True)
class Score:
    score: int | None = label("standards.score", "Standards score")
    band: str | None = label("standards.band", "Standards score, in bands")
    dns: int | None = label("standards.dns", "Score for DNS")
    dnssec: int | None = label("standards.dnssec", "Score for DNSSEC")
    mail: int | None = label("standards.mail", "Score for mail")
    web: int | None = label("standards.web", "Score for web and TLS")
    ipv6: int | None = label("standards.ipv6", "Score for IPv6")
    routing: int | None = label("standards.routing", "Score for routing")
    failed: Sequence[str] | None = label("standards.failed", "Tests failed", facet=False)
    tested: int | None = label("standards.tested", "Points tested", facet=False)


def _points(tests: list[ScoreTest]) -> int:
    return sum(test.points for test in tests)


@classifier("standards_score", version=1)
def classify(standing: Standing) -> Score:
    """100, less the points of each test that the domain fails. The page on standards lists the tests.

    A test that does not apply, or that could not be made, costs nothing. A domain that does not resolve scores 0.
    """
    status = standing.labels.get("dns.status")
    if status == "nxdomain":
        raise NotApplicable("the domain does not exist")
    if status == "unreachable":
        return Score(0, _BANDS[0], dns=0)
    made: list[ScoreTest] = []
    failed: list[ScoreTest] = []
    parts = {}
    for part in PARTS:
        outcomes = [(test, passed) for test in part.tests if (passed := test.check(standing)) is not None]
        lost = [test for test, passed in outcomes if not passed]
        if outcomes:
            parts[part.name] = round(100 * (part.points - _points(lost)) / part.points)
        made += [test for test, _ in outcomes]
        failed += lost
    if not made:
        raise CouldNotTell("not scanned")
    score = 100 - _points(failed)
    band = next(name for lowest, name in _BANDS.items() if score >= lowest)
    return Score(score, band, failed=[test.name for test in failed], tested=_points(made), **parts)
