"""Names the company behind a server, by the rules in data/providers.toml."""

import ipaddress
import re
from functools import cache, lru_cache
from typing import Literal

from classification.datafiles import rules
from scans.probes.names import site_of
from scans.probes.policy import Network

Service = Literal["dns", "mail", "hosting"]

# In place of the domain's own name, which must not turn up in statistics.
SELF_HOSTED = "self-hosted"


def provider_names() -> list[str]:
    return list(rules("providers"))


@cache
def _patterns(service: Service) -> dict[str, re.Pattern[str]]:
    """Compiles the endings of each provider's host names. A star stands for any part of one label."""
    patterns = {}
    for name, rule in rules("providers").items():
        if service in rule:
            endings = "|".join(map(re.escape, rule[service]))
            endings = endings.replace(r"\*", "[^.]*")
            patterns[name] = re.compile(rf"\.(?:{endings})$")
    return patterns


@lru_cache(maxsize=4096)
def known_provider(service: Service, host: str) -> str | None:
    return next((name for name, pattern in _patterns(service).items() if pattern.search(f".{host}")), None)


@lru_cache(maxsize=4096)
def owner_of_network(asn: int | None) -> str | None:
    return next((name for name, rule in rules("providers").items() if asn in rule.get("asn", ())), None)


def is_cloud(provider: str | None) -> bool:
    return provider is not None and "blocks" in rules("providers").get(provider, {})


@cache
def _cloud_blocks() -> dict[Network, str]:
    providers = rules("providers").items()
    return {ipaddress.ip_network(block): name for name, rule in providers for block in rule.get("blocks", ())}


@lru_cache(maxsize=4096)
def cloud_at(address: str) -> str | None:
    """Names the cloud or CDN whose blocks hold an address."""
    parsed = ipaddress.ip_address(address)
    return next((name for block, name in _cloud_blocks().items() if parsed in block), None)


def provider_of(service: Service, host: str, domain: str) -> str:
    if site_of(host) == site_of(domain):
        return SELF_HOSTED
    return known_provider(service, host) or site_of(host)
