"""Which values are zonewatch's own words. Only those are published, and only those outlive the data."""

import re
from functools import cache

from classification.datafiles import rules
from classification.providers import SELF_HOSTED, provider_names
from classification.registry import finding_kinds
from classification.scoring import PARTS
from reports.models import Tally

_VERDICTS = "valid expired not_yet_valid self_signed wrong_name incomplete_chain untrusted none"
_WORDS = {
    Tally.DOMAINS: "scanned",
    "abuse.origin": "hacked malicious_registration unclear",
    "content.read_from": "source rendered",
    "content.site_type": "ecommerce business personal blog news forum government education other",
    "content.type": "content parked placeholder error challenge",
    "dns.cds": "followed first_ds rollover delete unusable absent",
    "dns.denial": "nsec nsec3 nsec3_salted nsec3_iterated",
    "dns.dnssec": "secure insecure bogus",
    "dns.redundancy": "diverse single_network single_server",
    "dns.software": "bind coredns dnsmasq gdnsd knot microsoft nsd powerdns unbound yadifa",
    "dns.status": "ok nxdomain unreachable",
    "mail.certificate": _VERDICTS,
    "mail.dane": "full partial ineffective absent",
    "mail.dmarc": "reject quarantine partial monitor invalid absent",
    "mail.mta_sts": "announced invalid absent",
    "mail.mta_sts_mode": "enforce testing none",
    "mail.mx_dnssec": "full partial absent",
    "mail.spf_strength": "strict soft neutral open invalid absent",
    "mail.status": "ok refused unreachable null_mx no_mx",
    **dict.fromkeys(("rpki.dns", "rpki.mail", "rpki.web"), "valid not_found invalid"),
    "standards.band": "0-49 50-69 70-89 90-100",
    "tls.kind": "dv ov ev",
    "tls.oldest_version": "TLSv1 TLSv1.1 TLSv1.2 TLSv1.3",
    "tls.status": _VERDICTS,
    "tls.version": "1.0 1.1 1.2 1.3",
    "web.dane": "valid ineffective absent",
    "web.security_txt": "valid expired invalid absent",
    "web.server": "akamaighost amazons3 apache apache-coyote awselb caddy cherokee cloudflare cloudfront cowboy envoy "
    "gse gunicorn gws haproxy jetty kestrel lighttpd litespeed microsoft-httpapi microsoft-iis netlify nginx "
    "openresty pepyaka squarespace tengine traefik uvicorn varnish vercel",
    "web.status": "ok error blocked unreachable no_address robots_denied deferred forbidden",
}
_ISSUERS = (
    "Actalis S.p.A.|Amazon|Buypass AS-983163327|Cloudflare, Inc.|COMODO CA Limited|DigiCert Inc|DigiCert, Inc.|"
    "Entrust, Inc.|GEANT Vereniging|GlobalSign nv-sa|GoDaddy.com, Inc.|Google Trust Services|"
    "Google Trust Services LLC|IdenTrust|Let's Encrypt|Microsoft Corporation|Sectigo Limited|SSL Corporation|"
    "Starfield Technologies, Inc.|SwissSign AG|ZeroSSL"
)
# These come from a library's tables or the operator's MMDB files, never from a server's text.
_SHAPES = {
    "content.language": r"[a-z]{2}",
    "dns.dnssec_algorithm": r"[A-Z0-9_-]+(, [A-Z0-9_-]+)*",
    "hosting.asn": r"[0-9]+",
    "hosting.country": r"[A-Z]{2}",
    **{f"standards.{name}": r"[0-9]+" for name in ("score", *(part.name for part in PARTS))},
    "tls.cipher": r"[A-Z0-9_-]+",
    "web.redirects": r"[0-9]+",
}


@cache
def _lists() -> dict[str, set[str]]:
    providers = {SELF_HOSTED, *provider_names()}
    software = set(rules("software"))
    components = rules("components")
    mail = rules("mail_software")
    return {
        **{name: set(words.split()) for name, words in _WORDS.items()},
        **dict.fromkeys(("dns.provider", "mail.provider", "hosting.provider"), providers),
        **dict.fromkeys(("content.cms", "content.shop", "content.forum"), software),
        "content.libraries": set(components["libraries"]),
        "content.plugins": {*components["stated"], *components["well_known"]["plugins"].split()},
        "content.themes": set(components["well_known"]["themes"].split()),
        "mail.software": {*mail["banner"], *mail["extensions"]},
        "tls.issuer": set(_ISSUERS.split("|")),
        Tally.FINDINGS: set(finding_kinds()),
    }


def known_values(measure: str) -> set[str]:
    return _lists().get(measure, set())


def is_known(measure: str, value: str) -> bool:
    if value in ("true", "false") or value in known_values(measure):
        return True
    return measure in _SHAPES and re.fullmatch(_SHAPES[measure], value) is not None
