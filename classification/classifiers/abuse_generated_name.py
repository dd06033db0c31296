from collections.abc import Sequence
from dataclasses import dataclass

from classification.classifiers.abuse_fast_flux import FastFlux
from classification.inputs import Subject
from classification.results import label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal, counted
from classification.spelling import bits_per_letter, digit_switches


@dataclass(frozen=True)
class GeneratedName(Scored):
    fired: bool | None = label("abuse.generated_name", "Generated name")
    score: float | None = label("abuse.generated_name_score", "Generated name score", facet=False)
    reasons: Sequence[str] | None = label("abuse.generated_name_reasons", "Generated name reasons", facet=False)


def spelling_clue(name: str) -> Clue | None:
    first = name.partition(".")[0]
    word = max(first.split("-"), key=len)
    if first.startswith("xn--") or len(word) < 8:
        return None  # abbreviations look random too
    if len(word) >= 10 and (switches := digit_switches(word)) >= 5:
        return Clue(0.7, f'"{word}" goes between letters and digits {switches} times.')
    letters = sum(map(str.isalpha, word))
    if letters >= 8 and (bits := bits_per_letter(word)) >= 5.4:
        weight = 0.7 if letters >= 10 and bits >= 5.8 else 0.4
        return Clue(
            weight, f'"{word}" is spelled like no language: {bits:.1f} bits a letter, where words take under 5.'
        )
    return None


@abuse_signal(
    "generated_name", version=3, threshold=0.8, usual_abuse="botnet", origin_clue=Clue(2, "The name looks generated.")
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
