from collections.abc import Sequence
from dataclasses import dataclass

from classification.datafiles import rules
from classification.inputs import Subject
from classification.lookalikes import BrandMatch, decode_label
from classification.pages.words import entries
from classification.results import label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal, counted
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import site_of
from scans.probes.text import clean

_IF_DEFENSIVE = 0.75  # leaves only the best matches, such as a brand beside "login", over the default threshold


@dataclass(frozen=True)
class Lookalike(Scored):
    fired: bool | None = label("abuse.lookalike", "Name like a brand's")
    score: float | None = label("abuse.lookalike_score", "Look-alike score", facet=False)
    reasons: Sequence[str] | None = label("abuse.lookalike_reasons", "Look-alike reasons", facet=False)


@abuse_signal(
    "lookalike",
    version=3,
    threshold=0.7,
    rank_weight=35,
    usual_abuse="impersonation",
    origin_clue=Clue(2, "The name imitates a brand."),
)
def classify(subject: Subject, dns: DnsFacts | None, policy: AbusePolicy) -> Lookalike:
    """Does the name imitate a brand on the admin's list?

    Look-alike characters, one typo, or the brand beside a word such as "login" score high. A brand beside any other
    word stays under the default threshold, and an ordinary word is no typo. Brands register such names themselves, so
    one that is over a year old scores lower, and the brand alone passes only when it is known to be younger. A
    brand's own names, and those at a brand protection firm's name servers, are exempt.
    """
    threshold = policy.threshold("lookalike")
    if owner := policy.brand_index.owner(subject.name):
        return Lookalike.of(0.0, [f"The name is {owner.name}'s own."], threshold)
    found = policy.brand_index.matches(subject.name)[:3]
    if not found:
        return Lookalike.of(0.0, [], threshold)
    if dns and _is_protected(dns):
        return Lookalike.of(0.0, ["Its name servers are those of a firm that holds names for brands."], threshold)
    score = found[0].score
    reasons = [match.reason for match in found]
    if "xn--" in subject.name:
        reasons.append(f"The name reads {'.'.join(map(decode_label, subject.name.split('.')))}.")
    if doubt := _why_defensive(subject, found[0]):
        score *= _IF_DEFENSIVE
        reasons.append(doubt)
    return Lookalike.of(score, map(clean, reasons), threshold)


def _is_protected(dns: DnsFacts) -> bool:
    """Goes by the parent's list alone, since a zone can name any server as its own."""
    servers = dns.delegation.servers if dns.delegation else ()
    protectors = entries(rules("names")["brand_protectors"])
    return bool(servers) and {site_of(server) for server in servers} <= set(protectors)


def _why_defensive(subject: Subject, match: BrandMatch) -> str:
    """Says why the brand itself may well hold the name. Empty if nothing suggests that."""
    if subject.registered_at is None:
        return "It is not known to be new, and brands register their own names." if match.is_exact else ""
    if years := max(0, (subject.scanned_at - subject.registered_at).days // 365):
        return f"It was registered {counted(years, 'year')} ago, as brands' own defensive names often are."
    return ""
