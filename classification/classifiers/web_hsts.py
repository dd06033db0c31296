import re
from dataclasses import dataclass

from classification.classifiers.web_status import UNMEASURED, without_reply
from classification.inputs import Page
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from classification.web_evidence import is_wall, require_no_wall
from scans.probes.tls import ACCEPTED_BY_BROWSERS
from scans.probes.web.facts import WebFacts

MALFORMED = FindingKind(
    "web.hsts_malformed",
    "info",
    "HSTS header is malformed",
    "Browsers ignore it. Send one such as `Strict-Transport-Security: max-age=31536000`.",
)

_MAX_AGE = re.compile(r'max-age\s*=\s*("?)([0-9]+)\1')
_LONGEST = 2**31 - 1


@dataclass(frozen=True)
class Hsts:
    on: bool | None = label("web.hsts", "HSTS")
    max_age: int | None = label("web.hsts_max_age", "HSTS lifetime in seconds", facet=False)
    subdomains: bool | None = label("web.hsts_subdomains", "HSTS covers subdomains")
    findings: tuple[Finding, ...] = ()


@classifier("web_hsts", version=2, findings=[MALFORMED])
def classify(web: WebFacts, page: Page | None = None) -> Hsts:
    """Would a browser remember to use HTTPS (RFC 6797)?

    Judged on the domain's own HTTPS replies and www's, the main page first: another site's header does not protect it.
    """
    require_no_wall(web, page)
    secure = web.routes[1::2]
    own = tuple(route.urls[0] for route in secure)
    visited = (url for route in (web.main_route, *secure) for url in reversed(route.urls) if url.startswith(own))
    reply = next((reply for url in visited if (reply := web.exchange(url)) and reply.status), None)
    if not reply:
        raise without_reply(next((route for route in secure if route.end in UNMEASURED), secure[0]))
    if is_wall(reply):
        raise CouldNotTell("a bot wall answered in the site's place")
    header = reply.header("strict-transport-security").lower()
    if header and reply.tls and reply.tls.undecided:
        raise CouldNotTell("the certificate's issuer could not be fetched")
    if not header or not reply.tls or reply.tls.verdict not in ACCEPTED_BY_BROWSERS:
        return Hsts(False)
    directives = [directive.strip() for directive in header.partition(",")[0].split(";")]
    ages = [directive for directive in directives if directive.startswith("max-age")]
    if len(ages) != 1 or not (age := _MAX_AGE.fullmatch(ages[0])):
        return Hsts(False, findings=(MALFORMED("The Strict-Transport-Security header has no single, valid max-age."),))
    seconds = min(int(age[2]), _LONGEST)
    return Hsts(True, seconds, "includesubdomains" in directives) if seconds else Hsts(False)
