"""What the classifiers of DNS facts share: telling "absent" from "could not tell", and naming servers."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from classification.results import CouldNotTell, NotApplicable
from scans.probes.dns.facts import Answer, DnsFacts

T = TypeVar("T", str, tuple[str, str])

_NAMES_SHOWN = 4


def require_existing(dns: DnsFacts) -> None:
    if dns.status == "nxdomain":
        raise NotApplicable("the domain does not exist")


def require_resolving(dns: DnsFacts) -> None:
    require_existing(dns)
    if dns.status == "unreachable":
        raise CouldNotTell("the domain does not resolve")


def values_of(answer: Answer | None, what: str) -> tuple[str, ...]:
    """Empty only when the records are known to be absent."""
    if answer is None or not answer.known:
        raise CouldNotTell(f"the {what} lookup failed ({answer.status if answer else 'not made'})")
    return answer.values


def name_servers(dns: DnsFacts) -> tuple[str, ...]:
    """By the parent, else by the zone. Empty for a name that is not a zone of its own."""
    if dns.delegation and dns.delegation.status != "unknown":
        return dns.delegation.servers
    answer = dns.records.get("NS")
    return () if answer and answer.aliases else values_of(answer, "NS")


def mail_servers(dns: DnsFacts) -> list[str]:
    """Most preferred first."""
    values_of(dns.records.get("MX"), "MX")
    return list(dict.fromkeys(mx.host for mx in dns.mx if mx.host != "."))


def commonest(values: Iterable[T]) -> T:
    """A tie goes the same way in every scan."""
    return Counter(sorted(values)).most_common(1)[0][0]


def listing(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    more = f" and {len(ordered) - _NAMES_SHOWN} more" if len(ordered) > _NAMES_SHOWN else ""
    return ", ".join(ordered[:_NAMES_SHOWN]) + more
