"""One classifier per scan type, so that a scan of one type leaves what the others found."""

from collections.abc import Sequence
from dataclasses import dataclass

from classification.registry import classifier
from classification.results import Finding, FindingKind
from classification.web_evidence import own_refusals
from scans.probes.connector import ConnectorRefusal
from scans.probes.dns.facts import DnsFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import WebFacts

FORBIDDEN_ADDRESS = FindingKind(
    "net.forbidden_address",
    "warning",
    "Leads to an address that is not public",
    "Nothing was sent there, and nobody on the internet can reach it. Point it at a public address, or remove it.",
)
FORBIDDEN_PORT = FindingKind(
    "net.forbidden_port",
    "info",
    "Leads to a port that is not scanned",
    "Nothing was sent there. Many networks block such ports, so serve the site on 80 and 443.",
)
_KINDS = [FORBIDDEN_ADDRESS, FORBIDDEN_PORT]
_PLACES_NAMED = 3


@dataclass(frozen=True)
class ForbiddenByDns:
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class ForbiddenByMail:
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class ForbiddenByWeb:
    findings: tuple[Finding, ...]


def _place(refusal: ConnectorRefusal) -> str:
    if refusal.kind == "forbidden_port":
        return f"port {refusal.port} of {refusal.host or refusal.address}"
    return refusal.address if refusal.host in ("", refusal.address) else f"{refusal.address} ({refusal.host})"


def _findings(what: str, refusals: Sequence[ConnectorRefusal]) -> tuple[Finding, ...]:
    findings = []
    for kind in _KINDS:
        if places := list(dict.fromkeys(_place(each) for each in refusals if f"net.{each.kind}" == kind.code)):
            more = f" and {len(places) - _PLACES_NAMED} more" if len(places) > _PLACES_NAMED else ""
            findings.append(kind(f"{what} leads to {', '.join(places[:_PLACES_NAMED])}{more}."))
    return tuple(findings)


@classifier("net_forbidden_dns", version=1, findings=_KINDS)
def classify_dns(dns: DnsFacts) -> ForbiddenByDns:
    """Name servers at addresses that policy forbids."""
    return ForbiddenByDns(_findings("The domain's DNS", dns.refusals))


@classifier("net_forbidden_mail", version=1, findings=_KINDS)
def classify_mail(smtp: SmtpFacts) -> ForbiddenByMail:
    """Mail servers at addresses that policy forbids."""
    return ForbiddenByMail(_findings("The domain's mail", smtp.refusals))


@classifier("net_forbidden_web", version=2, findings=_KINDS)
def classify_web(web: WebFacts) -> ForbiddenByWeb:
    """Web servers and redirects at addresses or ports that policy forbids."""
    return ForbiddenByWeb(_findings("The website", own_refusals(web)))
