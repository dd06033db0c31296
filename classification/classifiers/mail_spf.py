from dataclasses import dataclass

from classification.dns_evidence import require_resolving, values_of
from classification.inputs import Previous, Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns import spf
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.spf_evaluation import Evaluation, SpfFault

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


def _finding(fault: SpfFault) -> Finding:
    record = f"The SPF record of {fault.domain}"
    match fault.kind:
        case "multiple":
            return MULTIPLE(f"{fault.domain} has more than one SPF record.")
        case "lookups":
            return TOO_MANY_LOOKUPS("Evaluating the SPF record takes more than ten DNS lookups.")
        case "syntax":
            return INVALID(f'{record} has a term that is malformed or may not be repeated: "{fault.detail[:80]}".')
        case "no_record":
            return INVALID(f"{record} refers to {fault.detail}, which has none.")
        case "void_lookups":
            return INVALID(f"{record} leads to more than two lookups that find nothing, at {fault.detail}.")
        case "mx_records":
            return INVALID(f"{record} uses the MX records of {fault.detail}, which has more than ten.")


@classifier("mail_spf", version=2, findings=[MULTIPLE, TOO_MANY_LOOKUPS, INVALID, ALLOWS_ALL])
def classify(dns: DnsFacts, subject: Subject, previous: Previous | None = None) -> Spf:
    """The SPF record (RFC 7208), and what it says of a sender that it does not list.

    The strength is `strict` (-all), `soft` (~all), `neutral`, `open` (+all), `invalid` or `absent`. It cannot be told
    when a lookup that the record calls for fails.
    """
    require_resolving(dns)
    own = dns.spf_includes.get(subject.name)  # the probe puts it there if it has control characters
    records = spf.records_in(values_of(own if own and own.status == "ok" else dns.records.get("TXT"), "TXT"))
    if not records:
        return Spf(strength="absent")
    text = records[0] if len(records) == 1 else None
    evaluation = Evaluation(subject.name, records, dns.spf_includes, dns.spf_targets)
    if evaluation.faults:
        findings: dict[str, Finding] = {}
        for finding in map(_finding, evaluation.faults):
            findings.setdefault(finding.code, finding)
        return Spf(text, "invalid", tuple(findings.values()))
    if evaluation.failed:
        if previous and previous.labels.get("mail.spf") == text:
            raise CouldNotTell(f"the lookup of {evaluation.failed[0].name} failed")
        return Spf(text)  # what was known of another record no longer holds
    if evaluation.qualifier == "+":
        return Spf(text, "open", (ALLOWS_ALL("The SPF record lets any server send mail as this domain."),))
    return Spf(text, _STRENGTHS[evaluation.qualifier] if evaluation.qualifier else None)
