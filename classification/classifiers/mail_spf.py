import ipaddress
from dataclasses import dataclass

from classification.dns_evidence import require_resolving, values_of
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from scans.probes.dns import spf
from scans.probes.dns.facts import DnsFacts

MULTIPLE = FindingKind(
    "mail.spf_multiple", "error", "More than one SPF record", "Receivers then use none of them: merge them into one."
)
TOO_MANY_LOOKUPS = FindingKind(
    "mail.spf_too_many_lookups",
    "error",
    "SPF needs too many lookups",
    "Receivers give up after ten: remove includes that are unused or circular, or list the addresses instead.",
)
INVALID = FindingKind(
    "mail.spf_invalid", "error", "Invalid SPF record", "Receivers treat that as an error: correct or remove the term."
)
ALLOWS_ALL = FindingKind(
    "mail.spf_allows_all", "warning", "SPF allows every sender", "List the real senders, and end with -all or ~all."
)
_STRENGTHS = {"-": "strict", "~": "soft", "?": "neutral", "+": "open"}


@dataclass(frozen=True)
class Spf:
    record: str | None = label("mail.spf", "SPF record", facet=False)
    strength: str | None = label("mail.spf_strength", "SPF")
    findings: tuple[Finding, ...] = ()


class _PermanentError(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def _is_well_formed(term: spf.Term) -> bool:
    if term.name in ("ip4", "ip6"):
        try:
            return ipaddress.ip_network(term.target + term.prefix, strict=False).version == int(term.name[2])
        except ValueError:
            return False
    return term.name in ("all", "a", "mx", "ptr") or (term.costs_a_lookup and bool(term.target))


class _Evaluation:
    """Follows the records as a receiver would for a sender that none of them lists."""

    def __init__(self, dns: DnsFacts) -> None:
        self.includes = dns.spf_includes
        self.lookups = 0
        self.faults: list[Finding] = []  # those after which counting the lookups can go on

    def outcome(self, name: str, records: tuple[str, ...]) -> str | None:
        """The qualifier that such a sender gets, or None if a lookup that decides it failed."""
        if len(records) > 1:
            self.faults.append(MULTIPLE(f"{name} has {len(records)} SPF records."))
        outcome: str | None = "?"
        matched = None
        for term in spf.terms_of(records[0]):
            self.lookups += term.costs_a_lookup
            if self.lookups > spf.MAX_LOOKUPS:
                raise _PermanentError(TOO_MANY_LOOKUPS("Evaluating the SPF record takes more than ten DNS lookups."))
            if not _is_well_formed(term):
                self.faults.append(INVALID(f"The SPF record of {name} has a term that cannot be read."))
            elif term.name == "all":
                outcome = term.qualifier
            elif term.name == "redirect":
                outcome = self._follow(name, term)
            elif term.prefix == "/0" or (term.name == "include" and self._follow(name, term) == "+"):
                matched = matched or term.qualifier
        return matched or outcome

    def _follow(self, name: str, term: spf.Term) -> str | None:
        target = term.leads_to
        if not target or not (answer := self.includes.get(target)) or not answer.known:
            return None
        if not (records := spf.records_in(answer.values)):
            self.faults.append(INVALID(f"The SPF record of {name} refers to {target[:253]}, which has none."))
            return None
        return self.outcome(target, records)


@classifier("mail_spf", version=1, findings=[MULTIPLE, TOO_MANY_LOOKUPS, INVALID, ALLOWS_ALL])
def classify(dns: DnsFacts, subject: Subject) -> Spf:
    """The SPF record (RFC 7208), and what it says of a sender that it does not list.

    The strength is `strict` (-all), `soft` (~all), `neutral`, `open` (+all), `invalid` or `absent`.
    """
    require_resolving(dns)
    if not (records := spf.records_in(values_of(dns.records.get("TXT"), "TXT"))):
        return Spf(strength="absent")
    text = records[0] if len(records) == 1 else None
    evaluation, outcome = _Evaluation(dns), None
    try:
        outcome = evaluation.outcome(subject.name, records)
    except _PermanentError as error:
        evaluation.faults.append(error.finding)
    if evaluation.faults:
        return Spf(text, "invalid", tuple({fault.code: fault for fault in reversed(evaluation.faults)}.values()))
    findings = (ALLOWS_ALL("The SPF record lets any server send mail as this domain."),) if outcome == "+" else ()
    return Spf(text, _STRENGTHS[outcome] if outcome else None, findings)
