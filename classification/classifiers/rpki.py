from dataclasses import dataclass

from classification.dns_evidence import listing
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import Role, RouteCheck, StandardsFacts

INVALID = FindingKind(
    "rpki.invalid_route",
    "error",
    "Route is invalid in the RPKI",
    "Networks that validate routes drop it: ask the hosting provider to make the ROA and the announcement agree.",
)
_WORST_FIRST = ("invalid", "not_found", "valid")
_SERVERS: dict[Role, str] = {"dns": "a name server", "mail": "a mail server", "web": "the site"}


@dataclass(frozen=True)
class RouteValidity:
    dns: str | None = label("rpki.dns", "RPKI for the name servers")
    mail: str | None = label("rpki.mail", "RPKI for the mail servers")
    web: str | None = label("rpki.web", "RPKI for the site")
    findings: tuple[Finding, ...] = ()


def _described(route: RouteCheck) -> str:
    origins = " and ".join(f"AS{asn}" for asn in route.origins)
    return f"{route.prefix} from {origins} (for {_SERVERS[route.role]})"


@classifier("rpki", version=1, findings=[INVALID])
def classify(facts: StandardsFacts) -> RouteValidity:
    """Are the routes to each kind of server `valid`, `not_found` (no ROA) or `invalid` by RFC 6811? The worst counts.

    It needs the operator's files of VRPs and routes. An address for which they have no route is left out.
    """
    routes = measured(facts, facts.routes, "the routes")
    if facts.routes_unknown:
        raise CouldNotTell(facts.routes_unknown)

    def worst(role: Role) -> str | None:
        return min((each.validity for each in routes if each.role == role), key=_WORST_FIRST.index, default=None)

    invalid = [_described(each) for each in routes if each.validity == "invalid"]
    findings = (INVALID(f"No ROA permits the announcement of {listing(invalid)}."),) if invalid else ()
    return RouteValidity(worst("dns"), worst("mail"), worst("web"), findings)
