import pytest
from django.core.management import CommandError

from abuse.risk import fitting, scoring
from abuse.risk.weights import current_weights, default_weights
from classification.policy import current_policy
from core.models import AuditEntry
from tests.abuse.risk.registrations import ago, decide, output, row, shown

pytestmark = pytest.mark.same_on_postgresql
ORDINARY = [row(f"garden{n}", 2, email=f"g{n}@mail.test") for n in range(100)]


def test_too_few_verdicts_are_refused(campaign):
    with pytest.raises(CommandError, match=r"needs 20 confirmed names.* There are 7 and 0"):
        output("fitrisk")


def test_fitting_learns_what_this_teams_abuse_looks_like_and_changes_nothing_until_asked(register):
    caught = [f"shop{n}" for n in range(26)]
    register(*ORDINARY, *(row(name, 2, email=f"{name}@mail.test", deleted_at=ago(days=3)) for name in caught))
    decide(caught[:24])
    decide([caught[24], "garden1", "garden2"], "dismissed")
    lines = [line.split() for line in output("fitrisk").splitlines()]
    assert ["Confirmed,", "of", "24", "0", "24"] in lines and ["Dismissed,", "of", "3", "0", "1"] in lines
    assert current_weights() == default_weights()

    output("fitrisk", "--apply")
    scoring.score_pending()
    assert [shown(name)["abuse.registration_risk"] for name in ("shop25", "garden5")] == [True, False]
    assert current_weights()["holder_record"] == default_weights()["holder_record"]  # no verdict spoke of it
    assert AuditEntry.objects.filter(action="risk weights set").exists()
    output("fitrisk", "--reset")
    assert current_weights() == default_weights()


def test_a_verdict_sees_neither_itself_nor_later_ones(register):
    """Nothing tells these abusive names from the others, except their own verdicts and their partners'."""
    pairs = [row(f"shop{n}", 2, email=f"c{n // 2}@mail.test") for n in range(24)]
    register(*ORDINARY, *pairs)
    decide([f"shop{n}" for n in range(22)])
    assert "do no better" in output("fitrisk", "--apply")
    assert fitting.fit().fitted.confirmed == 0

    decide(["shop22"])
    decide(["shop23"])
    examples = fitting.load_examples(current_policy())
    assert examples.strengths[:, 1].nonzero()[0].size == 1  # the later of the last pair
