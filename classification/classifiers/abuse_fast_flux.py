from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classification.classifiers.abuse_footprint import earlier_servers, network_of, platform_of
from classification.inputs import Previous, Subject
from classification.providers import is_cloud
from classification.results import CouldNotTell, label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal, combine, counted
from scans.probes.dns.facts import Answer, DnsFacts

_SHORT_TTL = 600
_WEIGHT_BY_OWNERS = {3: 0.4, 4: 0.5, 5: 0.7}
_CLOUDS = "clouds"  # all of them count as one owner: many sites are spread over several


@dataclass(frozen=True)
class FastFlux(Scored):
    fired: bool | None = label("abuse.fast_flux", "Fast flux")
    score: float | None = label("abuse.fast_flux_score", "Fast flux score", facet=False)
    reasons: Sequence[str] | None = label("abuse.fast_flux_reasons", "Fast flux reasons", facet=False)


def _owner(address: str, dns: DnsFacts) -> str:
    network = network_of(address, dns)
    if is_cloud(network):
        return _CLOUDS
    origin = dns.origins.get(address)
    return origin.as_name if origin and origin.as_name else network


def _clues(name: str, answer: Answer, dns: DnsFacts, before: list[str]) -> Iterator[Clue]:
    owners = {_owner(address, dns) for address in answer.values}
    if len(owners) < 3 or answer.ttl > _SHORT_TTL or platform_of(answer):
        return
    networks = {network_of(address, dns) for address in answer.values}
    weight = _WEIGHT_BY_OWNERS[min(len(owners), 5)]
    spread = f"{len(answer.values)} addresses in {len(networks)} networks"
    yield Clue(weight, f"{name} has {spread}, which may be cached for only {counted(answer.ttl, 'second')}.")
    countries = {origin.country for address in answer.values if (origin := dns.origins.get(address))} - {""}
    if len(countries) >= 3:
        yield Clue(0.3, f"They are in {len(countries)} countries: {', '.join(sorted(countries))}.")
    new = networks - set(before)
    if before and len(new) * 2 > len(networks):
        yield Clue(0.5, f"{len(new)} of these networks are new since the previous scan.")


@abuse_signal(
    "fast_flux",
    version=2,
    threshold=0.7,
    rank_weight=50,
    deadline_days=3,
    usual_abuse="botnet",
    origin_clue=Clue(2, "Its DNS shows fast flux."),
)
def classify(subject: Subject, dns: DnsFacts, previous: Previous | None, policy: AbusePolicy) -> FastFlux:
    """Is the name served from ever-changing machines, as a botnet does it?

    It takes short-lived addresses in several unrelated networks; more if they are in many countries, or are others
    than last time. A cloud's load balancer or a CDN has short-lived addresses too, but they have one owner.
    """
    hosts = {name: dns.hosts[name].a for name in (subject.name, f"www.{subject.name}") if name in dns.hosts}
    if dns.status != "nxdomain" and not any(answer.known for answer in hosts.values()):
        raise CouldNotTell("the addresses could not be looked up")
    before = earlier_servers(previous).get("web", [])
    found = [list(_clues(name, answer, dns, before)) for name, answer in hosts.items()]
    return FastFlux.weigh(max(found, key=combine, default=[]), policy.threshold("fast_flux"))
