import re
from dataclasses import dataclass
from functools import lru_cache

from classification.dns_evidence import most_common, require_existing
from classification.registry import classifier
from classification.results import CouldNotTell, label
from scans.probes.dns.facts import DnsFacts

_PRODUCTS = {
    "powerdns": r"\bpowerdns\b",
    "knot": r"\bknot\b",
    "nsd": r"\bnsd\b",
    "microsoft": r"\bmicrosoft dns\b",
    "unbound": r"\bunbound\b",
    "dnsmasq": r"\bdnsmasq\b",
    "coredns": r"\bcoredns\b",
    "gdnsd": r"\bgdnsd\b",
    "yadifa": r"\byadifa\b",
    "bind": r"(?<![.\w])bind9?\b|^[89]\.[0-9]{1,2}\.[0-9]",  # it gives its version alone
}
_VERSION = re.compile(r"(?<![0-9.])[0-9]{1,3}(?:\.[0-9]{1,5}){1,2}")


@dataclass(frozen=True)
class NameServerSoftware:
    software: str | None = label("dns.software", "Name server software")
    version: str | None = label("dns.software_version", "Name server version")


@lru_cache(maxsize=1024)
def _recognise(answer: str) -> NameServerSoftware | None:
    for product, pattern in _PRODUCTS.items():
        if match := re.search(pattern, answer, re.IGNORECASE):
            version = _VERSION.search(answer, match.start())
            return NameServerSoftware(product, version[0] if version else None)
    return None


@classifier("dns_software", version=1)
def classify(dns: DnsFacts) -> NameServerSoftware:
    """What most of the domain's name servers say that they run, when asked for version.bind. Many do not say."""
    require_existing(dns)
    answers = [check.software for check in dns.servers if check.status in ("ok", "no_soa")]
    if not answers:
        raise CouldNotTell("no name server answered for the zone")
    if not (recognised := [found for answer in answers if (found := _recognise(answer))]):
        return NameServerSoftware()
    software = most_common(each.software or "" for each in recognised)
    version = most_common(each.version or "" for each in recognised if each.software == software)
    return NameServerSoftware(software, version or None)
