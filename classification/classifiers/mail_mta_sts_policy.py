import re
from dataclasses import dataclass

from classification.dns_evidence import listing
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured, require_asked
from scans.probes.standards.facts import FileReply, StandardsFacts

UNUSABLE = FindingKind(
    "mail.mta_sts_unusable",
    "warning",
    "MTA-STS policy cannot be used",
    "Senders then go without it: serve it as text/plain, with a valid certificate and no redirect, or remove the "
    "_mta-sts record.",
)
MISMATCH = FindingKind(
    "mail.mta_sts_mismatch",
    "error",
    "MTA-STS policy leaves out a mail server",
    "In the mode enforce, senders deliver nothing there: add an mx line, and change the id in the _mta-sts record.",
)
_MODES = ("enforce", "testing", "none")


@dataclass(frozen=True)
class MtaStsMode:
    mode: str | None = label("mail.mta_sts_mode", "MTA-STS mode")
    findings: tuple[Finding, ...] = ()


def _fetch_fault(reply: FileReply) -> str:
    require_asked(reply)
    if reply.may_be_ours:
        raise CouldNotTell("nothing shows that this host can reach port 443")
    if reply.end != "reply":
        return f"{reply.url} cannot be fetched: {reply.detail}."
    if reply.certificate_fault:
        return f"The certificate at {reply.url} is not valid: {reply.certificate_fault}."
    if reply.status != 200:
        return f"{reply.url} gives the status {reply.status}."
    if reply.truncated:
        return f"The reply from {reply.url} breaks off."
    return "" if reply.media_type == "text/plain" else f"{reply.url} is not served as text/plain."


def _syntax_fault(first: dict[str, str]) -> str:
    if first.get("version") != "STSv1":
        return 'The policy has no line "version: STSv1".'
    if first.get("mode") not in _MODES:
        return "The policy's mode is not one of enforce, testing and none."
    if not re.fullmatch(r"[0-9]{1,10}", first.get("max_age", "")):
        return "The policy has no max_age in seconds."
    return "" if first["mode"] == "none" or "mx" in first else "The policy names no mail server."


@classifier("mail_mta_sts_policy", version=1, findings=[UNUSABLE, MISMATCH])
def classify(facts: StandardsFacts) -> MtaStsMode:
    """The mode of the announced MTA-STS policy (RFC 8461), if it is usable, and whether it names every MX host."""
    if not measured(facts, facts.announces_mta_sts, "the MTA-STS record") or not facts.mta_sts:
        raise NotApplicable("the domain announces no MTA-STS policy")
    fields = facts.mta_sts.fields
    first = dict(reversed(fields))  # of a repeated field, the first counts
    if fault := _fetch_fault(facts.mta_sts.reply) or _syntax_fault(first):
        return MtaStsMode(findings=(UNUSABLE(fault),))
    mode = first["mode"]
    if mode == "none":
        return MtaStsMode(mode)
    patterns = {value.lower().removesuffix(".") for name, value in fields if name == "mx"}
    hosts = measured(facts, facts.mx_signed, "the MX records")
    if left_out := [host for host in hosts if patterns.isdisjoint([host, f"*.{host.partition('.')[2]}"])]:
        return MtaStsMode(mode, (MISMATCH(f"The policy, whose mode is {mode}, does not cover {listing(left_out)}."),))
    return MtaStsMode(mode)
