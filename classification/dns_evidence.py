"""What the classifiers of DNS facts share: telling "absent" from "could not tell", and naming servers."""

from collections import Counter
from collections.abc import Iterable

from classification.results import CouldNotTell, NotApplicable
from scans.probes.dns.facts import Answer, Delegation, DnsFacts

_NAMES_SHOWN = 4


def require_existing(dns: DnsFacts) -> None:
    if dns.status == "nxdomain":
        raise NotApplicable("the domain does not exist")


def require_resolving(dns: DnsFacts) -> None:
    require_existing(dns)
    if dns.status == "unreachable":
        raise CouldNotTell("the domain does not resolve")


def values_of(answer: Answer | None, what: str) -> tuple[str, ...]:
    """Returns an answer's values. Raises CouldNotTell if the lookup failed, so that empty means absent."""
    if answer is None or not answer.known:
        raise CouldNotTell(f"the {what} lookup failed ({answer.status if answer else 'not made'})")
    return answer.values


def name_servers(dns: DnsFacts) -> tuple[str, ...]:
    """Lists the parent's name servers for it, else the zone's. A name that is no zone of its own has none."""
    if dns.delegation and dns.delegation.status != "unknown":
        return dns.delegation.servers
    answer = dns.records.get("NS")
    return () if answer and answer.aliases else values_of(answer, "NS")


def mail_servers(dns: DnsFacts) -> list[str]:
    """Lists the MX hosts, the most preferred first."""
    values_of(dns.records.get("MX"), "MX")
    return list(dict.fromkeys(mx.host for mx in dns.mx if mx.host != "."))


def most_common(values: Iterable[str]) -> str:
    """Returns the most common value. A tie goes the same way in every scan."""
    return Counter(sorted(values)).most_common(1)[0][0]


def listing(names: Iterable[str]) -> str:
    """Joins the first few names for a finding's text."""
    ordered = sorted(set(names))
    more = f" and {len(ordered) - _NAMES_SHOWN} more" if len(ordered) > _NAMES_SHOWN else ""
    return ", ".join(ordered[:_NAMES_SHOWN]) + more


def own_values(dns: DnsFacts, record_type: str) -> tuple[str, ...]:
    """Returns the domain's records of a type, leaving out those of a name that it is an alias of."""
    values = values_of(dns.records.get(record_type), record_type)
    return () if dns.records[record_type].aliases else values


def require_delegation(dns: DnsFacts) -> Delegation:
    require_existing(dns)
    if not dns.delegation or dns.delegation.status == "unknown":
        raise CouldNotTell("the parent's servers were not asked, or gave no answer")
    if dns.delegation.status != "ok":
        raise NotApplicable("the name is not a zone of its own")
    return dns.delegation


def aliases_among(dns: DnsFacts, names: Iterable[str]) -> list[str]:
    """Lists the hosts that are aliases. Raises CouldNotTell if none is, but a lookup failed."""
    hosts = {name: dns.hosts[name] for name in names if name in dns.hosts}
    aliases = [name for name, host in hosts.items() if host.a.aliases or host.aaaa.aliases]
    if not aliases and not all(host.a.known or host.aaaa.known for host in hosts.values()):
        raise CouldNotTell("the lookup of a server's name failed")
    return aliases
