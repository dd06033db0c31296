"""The four scan types that zonewatch comes with."""

from scans.probes.dns.facts import DnsFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import ContentFacts, WebFacts
from scans.scan_types import DataClass, ScanType, register


def _dns_may_pass(dns: DnsFacts) -> bool:
    answers = [*dns.records.values(), *filter(None, [dns.dmarc])]
    return dns.status == "unreachable" or any(answer.status in ("timeout", "servfail") for answer in answers)


def _mail_may_pass(smtp: SmtpFacts) -> bool:
    sessions = smtp.sessions(25)
    if greeted := [session for session in sessions if session.code == 220]:
        return all("timed out" in session.error and not session.starttls for session in greeted)
    unresolved = smtp.mx == "unknown" or any(server.resolved == "unknown" for server in smtp.servers)
    return unresolved or any("timed out" in session.error or 400 <= (session.code or 0) < 500 for session in sessions)


def _web_may_pass(web: WebFacts) -> bool:
    if web.main_route.end in ("deferred", "lookup_failed"):
        return True
    if final := web.final:
        # A timeout on port 443 would turn tls.status to "none", even though the main page came over plain HTTP.
        return final.status in (429, 503) or any(each.connected and "timed out" in each.error for each in web.exchanges)
    return any(each.status in (429, 503) or "timed out" in each.error for each in web.exchanges)


register(
    ScanType(
        "dns",
        DnsFacts,
        DataClass("dns", "DNS records, DNSSEC and name servers"),
        probe="scans.probes.dns.probe.probe_dns",
        transient=_dns_may_pass,
    )
)
register(
    ScanType(
        "smtp",
        SmtpFacts,
        DataClass("smtp", "Mail servers' banners, extensions and TLS"),
        probe="scans.probes.smtp.probe.probe_smtp",
        needs=("dns",),
        transient=_mail_may_pass,
    )
)
register(
    ScanType(
        "web",
        WebFacts,
        DataClass("web", "Status, headers, redirects and certificates; labels and findings that quote no page"),
        probe="scans.probes.web.probe.probe_web",
        needs=("dns",),
        transient=_web_may_pass,
    )
)
register(
    ScanType(
        "content",
        ContentFacts,
        DataClass("content", "Pages with their images, CSS and JavaScript, and whatever quotes them", 30, 1),
        carried_by="web",
        usual_days=28,
    )
)
