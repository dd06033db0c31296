from collections.abc import Sequence
from dataclasses import dataclass

from classification.classifiers.abuse_fast_flux import FastFlux
from classification.inputs import Subject
from classification.results import label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal, counted
from classification.spelling import SUSPECT, spelling_model


@dataclass(frozen=True)
class GeneratedName(Scored):
    fired: bool | None = label("abuse.generated_name", "Generated name")
    score: float | None = label("abuse.generated_name_score", "Generated name score", facet=False)
    reasons: Sequence[str] | None = label("abuse.generated_name_reasons", "Generated name reasons", facet=False)


def spelling_clue(name: str) -> Clue | None:
    first = name.partition(".")[0]
    surplus = spelling_model().evidence(first) - SUSPECT
    if surplus < -4:
        return None
    # From SUSPECT on, one more sign takes the score to the default threshold.
    if surplus >= 0:
        return Clue(min(0.75, 0.67 + surplus / 100), f'"{first}" is spelled like random letters, and like no language.')
    return Clue(0.64 + surplus / 20, f'"{first}" is spelled more like random letters than like words.')


@abuse_signal(
    "generated_name", version=4, threshold=0.8, usual_abuse="botnet", origin_clue=Clue(2, "The name looks generated.")
)
def classify(subject: Subject, flux: FastFlux | None, policy: AbusePolicy) -> GeneratedName:
    """Was the name made by a program, as botnets make theirs?

    Random spelling alone stays under the default threshold; with a recent registration or scattered addresses it
    passes. Names strung together from dictionary words are not found.
    """
    clues = []
    if spelling := spelling_clue(subject.name):
        clues.append(spelling)
        if subject.registered_at and (age := (subject.scanned_at - subject.registered_at).days) <= 30:
            clues.append(Clue(0.4, f"It was registered {counted(max(age, 0), 'day')} before this scan."))
        if flux and flux.score:
            clues.append(Clue(0.4, "Its addresses are short-lived and scattered over several networks."))
    return GeneratedName.weigh(clues, policy.threshold("generated_name"))
