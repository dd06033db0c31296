from collections.abc import Iterable
from dataclasses import dataclass

from classification.dns_evidence import listing
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import Ipv6Service, StandardsFacts

WEB_UNREACHABLE = FindingKind(
    "ipv6.web_unreachable",
    "warning",
    "Site does not answer over IPv6",
    "Visitors with IPv6 wait or fail: have the server listen at that address, or correct or remove the AAAA record.",
)
MAIL_UNREACHABLE = FindingKind(
    "ipv6.mail_unreachable",
    "warning",
    "Mail server does not answer over IPv6",
    "Senders that have IPv6 are delayed: have the server listen at that address, or correct or remove the AAAA record.",
)
_UNDECIDED = "an IPv6 address was not tried, or its failure may be this host's"


@dataclass(frozen=True)
class WebOverIpv6:
    answers: bool | None = label("ipv6.web_reachable", "Site answers over IPv6")
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class MailOverIpv6:
    answers: bool | None = label("ipv6.mail_reachable", "Mail answers over IPv6")
    findings: tuple[Finding, ...] = ()


def _listed(services: Iterable[Ipv6Service]) -> str:
    return listing(f"port {each.port} of {each.host} ({each.detail})" for each in services)


@classifier("ipv6_web_reachable", version=1, findings=[WEB_UNREACHABLE])
def classify_web(facts: StandardsFacts) -> WebOverIpv6:
    """Does the site answer at its IPv6 addresses, on each of the ports 80 and 443 that answers over IPv4?

    A site with no AAAA record does not, and gets no finding for that.
    """
    services = measured(facts, facts.web_over_ipv6, "the site's IPv6 addresses")
    if not services and facts.security_txt and facts.security_txt.reply.end == "no_address":
        raise NotApplicable("the domain has no web site")
    if failing := [each for each in services if each.answers is False and each.is_offered]:
        return WebOverIpv6(False, (WEB_UNREACHABLE(f"Answering over IPv4, but not over IPv6: {_listed(failing)}."),))
    if any(each.answers is None for each in services):
        raise CouldNotTell(_UNDECIDED)
    return WebOverIpv6(any(each.answers for each in services))


@classifier("ipv6_mail_reachable", version=1, findings=[MAIL_UNREACHABLE])
def classify_mail(facts: StandardsFacts) -> MailOverIpv6:
    """Does some mail server greet on port 25 over IPv6? The finding covers every one that has an AAAA record."""
    if not measured(facts, facts.mx_signed, "the MX records"):
        raise NotApplicable("the domain names no mail server")
    services = measured(facts, facts.mail_over_ipv6, "the mail servers' IPv6 addresses")
    outcomes = {each.answers for each in services}
    if None in outcomes and True not in outcomes:
        raise CouldNotTell(_UNDECIDED)
    failing = [each for each in services if each.answers is False]
    findings = (MAIL_UNREACHABLE(f"No greeting came over IPv6 from {_listed(failing)}."),) if failing else ()
    return MailOverIpv6(True in outcomes, findings)
