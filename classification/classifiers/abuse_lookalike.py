from collections.abc import Sequence
from dataclasses import dataclass

from classification.inputs import Subject
from classification.lookalikes import decode_label
from classification.results import label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal
from scans.probes.text import clean


@dataclass(frozen=True)
class Lookalike(Scored):
    fired: bool | None = label("abuse.lookalike", "Name like a brand's")
    score: float | None = label("abuse.lookalike_score", "Look-alike score", facet=False)
    reasons: Sequence[str] | None = label("abuse.lookalike_reasons", "Look-alike reasons", facet=False)


@abuse_signal(
    "lookalike",
    version=2,
    threshold=0.7,
    rank_weight=35,
    usual_abuse="impersonation",
    origin_clue=Clue(2, "The name imitates a brand."),
)
def classify(subject: Subject, policy: AbusePolicy) -> Lookalike:
    """Does the name imitate a brand on the admin's list?

    Look-alike characters, one typo, or the brand beside a word such as "login" score high. A brand beside any other
    word stays under the default threshold. A brand's own names, and names under them, are exempt.
    """
    threshold = policy.threshold("lookalike")
    if owner := policy.brand_index.owner(subject.name):
        return Lookalike.of(0.0, [f"The name is {owner.name}'s own."], threshold)
    found = policy.brand_index.matches(subject.name)[:3]
    reasons = [match.reason for match in found]
    if found and "xn--" in subject.name:
        reasons.append(f"The name reads {'.'.join(map(decode_label, subject.name.split('.')))}.")
    return Lookalike.of(found[0].score if found else 0.0, map(clean, reasons), threshold)
