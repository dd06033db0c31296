from collections.abc import Sequence
from dataclasses import dataclass

from classification.inputs import Risk
from classification.results import label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal

SIGNAL = "registration_risk"
WITHHELD = "There are reasons that only those who may see contacts can read."


@dataclass(frozen=True)
class RegistrationRisk(Scored):
    fired: bool | None = label("abuse.registration_risk", "Risky registration")
    score: float | None = label("abuse.registration_risk_score", "Registration risk score", facet=False)
    reasons: Sequence[str] | None = label("abuse.registration_risk_reasons", "Registration risk reasons", facet=False)


@abuse_signal(SIGNAL, version=1, threshold=0.6, rank_weight=30, origin_clue=Clue(1, "The registration was risky."))
def judge(risk: Risk, policy: AbusePolicy) -> RegistrationRisk:
    """Does the registration look like one that was made for abuse?

    A new name is scored when it is imported, with no scan: by its holder's and registrar's record in our own
    verdicts, bulk registration, being caught as it expired, the holder's verification, and the name itself. Reasons
    that tell of holders or verdicts are never stored as labels, and are shown only with the contact permission.
    """
    reasons = dict.fromkeys(WITHHELD if reason.is_restricted else reason.text for reason in risk.reasons)
    return RegistrationRisk.of(risk.score, reasons, policy.threshold(SIGNAL))
