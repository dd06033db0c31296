"""The scan types that zonewatch comes with."""

from scans.probes.dns.facts import DnsFacts
from scans.probes.render.facts import STOPPED, RenderFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.standards.facts import StandardsFacts
from scans.probes.stream import NO_ANSWER
from scans.probes.web.facts import ContentFacts, WebFacts
from scans.scan_types import BlockCheck, DataClass, ScanType, register

_CONTENT = DataClass("content", "Pages with their images, CSS and JavaScript, and whatever quotes or shows them", 30, 1)


def _dns_is_transient(dns: DnsFacts) -> bool:
    answers = [*dns.records.values(), *filter(None, [dns.dmarc])]
    return dns.status == "unreachable" or any(answer.status in ("timeout", "servfail") for answer in answers)


def _mail_is_transient(smtp: SmtpFacts) -> bool:
    sessions = smtp.sessions(25)
    if greeted := [session for session in sessions if session.code == 220]:
        postponed = any(session.for_other_host or _is_4xx(session.refusal_code) for session in greeted)
        return postponed or all(session.starttls is None and session.error_kind for session in greeted)
    if smtp.mx == "unknown" or any(server.resolved == "unknown" for server in smtp.servers):
        return True
    return any(session.error_kind in NO_ANSWER or _is_4xx(session.code) for session in sessions)


def _is_4xx(code: int | None) -> bool:
    return code is not None and 400 <= code < 500


def _web_is_transient(web: WebFacts) -> bool:
    if web.main_route.end in ("deferred", "lookup_failed", "robots_error"):
        return True
    timeouts = [each for each in web.exchanges if each.error_kind == "timeout"]
    if final := web.final:
        # A timeout on port 443 would turn tls.status to "none", even though the main page came over plain HTTP.
        return final.status in (429, 503) or any(each.connected for each in timeouts)
    robots = [web.exchange(route.urls[-1]) for route in web.robots.values()]
    robots_failed = any(each and (each.status or 0) >= 500 for each in robots)
    return bool(timeouts) or robots_failed or any(each.status in (429, 503) for each in web.exchanges)


def _standards_is_transient(facts: StandardsFacts) -> bool:
    """Asks for another try after a failed lookup, and before a silence is believed for a month."""
    if facts.status == "unreachable" or (facts.tls_rpt and not facts.tls_rpt.known):
        return True
    policy = facts.mta_sts.reply if facts.mta_sts else None
    if policy and (policy.end in ("no_reply", "lookup_failed") or (policy.status or 0) >= 500):
        return True
    over_ipv6 = (*(facts.web_over_ipv6 or ()), *(facts.mail_over_ipv6 or ()))
    if any(each.answers is False and each.is_offered for each in over_ipv6):
        return True
    return any(test.tcp is False or test.edns == "dropped" for test in facts.name_servers)


def _nothing_stored(content: ContentFacts) -> tuple[str, str] | None:
    if not content.missed:
        return None
    if content.missed == "no_address":
        return "absent", "the domain has no web site"
    return "skipped", f"no page was stored ({content.missed.replace('_', ' ')})"


def _nothing_rendered(render: RenderFacts) -> tuple[str, str] | None:
    if any(page.end == "rendered" for page in render.pages):
        return None
    reasons = [render.skipped, *(STOPPED[page.end] for page in render.pages), "there was no page for a browser"]
    return "skipped", next(filter(None, reasons))


register(
    ScanType(
        "dns",
        DnsFacts,
        DataClass("dns", "DNS records, DNSSEC and name servers"),
        probe="scans.probes.dns.probe.probe_dns",
        transient=_dns_is_transient,
    )
)
register(
    ScanType(
        "smtp",
        SmtpFacts,
        DataClass("smtp", "Mail servers' banners, extensions and TLS"),
        probe="scans.probes.smtp.probe.probe_smtp",
        needs=("dns",),
        transient=_mail_is_transient,
        block_check=BlockCheck(
            "scans.probes.smtp.contacts.check_servers",
            expects_answers=True,
            advice="See that the firewall lets port 25 out, and that the host's address is on no block list.",
        ),
    )
)
register(
    ScanType(
        "web",
        WebFacts,
        DataClass("web", "Status, headers, redirects and certificates; labels and findings that quote no page"),
        probe="scans.probes.web.probe.probe_web",
        needs=("dns",),
        transient=_web_is_transient,
        block_check=BlockCheck(
            "scans.probes.web.contacts.check_servers",
            contacts_in="scans.probes.web.contacts.contacts_in",
            advice="See that the firewall lets ports 80 and 443 out, and that the host's address is on no block list.",
        ),
    )
)
register(
    ScanType(
        "content",
        ContentFacts,
        _CONTENT,
        carried_by="web",
        usual_days=28,
        came_to_nothing=_nothing_stored,
    )
)
register(
    ScanType(
        "render",
        RenderFacts,
        _CONTENT,
        probe="scans.probes.render.probe.probe_render",
        follows="content",
        needs=("web", "content"),
        usual_days=28,
        came_to_nothing=_nothing_rendered,
    )
)
register(
    ScanType(
        "standards",
        StandardsFacts,
        DataClass("standards", "Mail policies, the form of security.txt, and tests of TCP, EDNS, TLS, IPv6 and routes"),
        probe="scans.probes.standards.probe.probe_standards",
        needs=("dns",),
        uses=("web",),
        shares_queue="web",
        watched_days=28,
        usual_days=28,
        transient=_standards_is_transient,
    )
)
