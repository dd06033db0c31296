from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import pytest

from abuse.models.cases import Abuse
from classification import registry, signals
from classification.classifiers.abuse_origin import AbuseOrigin
from classification.inputs import Page, Subject
from classification.results import CouldNotTell, NotApplicable, label
from classification.signals import AbuseKind, Clue, Scored, abuse_signal, abuse_signals
from tests.classification.classifiers.sample_pages import BAKERY, labels, page, subject


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """What a test registers is added to the built-in signals, and is gone after it."""
    monkeypatch.setattr(registry, "_registered", dict(registry.classifiers()))
    monkeypatch.setattr(signals, "_registered", abuse_signals())


@dataclass(frozen=True)
class Spam(Scored):
    fired: bool | None = label("abuse.spam", "Spam")
    score: float | None = label("abuse.spam_score", "Spam score", facet=False)
    reasons: Sequence[str] | None = label("abuse.spam_reasons", "Spam reasons", facet=False)


def always(subject: Subject) -> Spam:
    return Spam.of(1, ["It is spam."], 0.5)


def test_a_new_signal_flags_and_adds_its_clue_to_the_origin():
    abuse_signal("spam", version=1, threshold=0.5, origin_clue=Clue(-2, "Spam is planted."))(always)
    found = labels(subject(), page(BAKERY))
    assert (found["abuse.flagged"], found["abuse.origin"]) == (True, "hacked")
    assert found["abuse.origin_reasons"] == ["Spam is planted."]


@pytest.mark.parametrize(("error", "flagged"), [(CouldNotTell, None), (NotApplicable, False)])
def test_a_page_is_clean_only_if_no_page_signal_is_in_doubt(error, flagged):
    @abuse_signal("spam", version=1, threshold=0.5, judges_page=True)
    def classify(page: Page) -> Spam:
        raise error("why")

    assert labels(subject(), page(BAKERY)).get("abuse.flagged") is flagged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "Spam!"}, "lower-case"),
        ({"name": "s" * 31}, "up to 30"),
        ({"name": "reported"}, "taken"),
        ({"name": "junk"}, "the label abuse.junk"),
        ({"threshold": 0}, "threshold"),
        ({"rank_weight": 71}, "rank weight"),
        ({"deadline_days": 0}, "deadline"),
        ({"usual_abuse": "spam"}, "one of phishing"),
    ],
)
def test_a_bad_registration_is_refused_and_leaves_nothing_behind(options, message):
    before = (list(abuse_signals()), dict(registry.classifiers()))
    with pytest.raises(ValueError, match=message):
        abuse_signal(**{"name": "spam", "version": 1, "threshold": 0.5} | options)(always)
    assert (list(abuse_signals()), registry.classifiers()) == before


def test_a_signal_cannot_depend_on_what_is_made_from_the_signals():
    def circular(origin: AbuseOrigin | None) -> Spam: ...

    with pytest.raises(ValueError, match="cannot depend on abuse_flagged"):
        abuse_signal("spam", version=1, threshold=0.5)(circular)


def test_a_signal_can_name_each_kind_of_abuse_that_a_case_can_have():
    assert set(get_args(AbuseKind)) == set(Abuse.values)
