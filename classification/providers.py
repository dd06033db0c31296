"""Names the company behind a server, by the rules in providers.toml."""

import ipaddress
import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

from scans.probes.names import site_of
from scans.probes.policy import Network

Service = Literal["dns", "mail", "hosting"]

# In place of the domain's own name, which must not turn up in statistics.
SELF_HOSTED = "self-hosted"


@cache
def _rules() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files("classification").joinpath("providers.toml").read_text(encoding="utf-8"))


def provider_names() -> list[str]:
    return list(_rules())


@cache
def _patterns(service: Service) -> list[tuple[re.Pattern[str], str]]:
    endings = {name: "|".join(map(re.escape, rule[service])) for name, rule in _rules().items() if service in rule}
    return [(re.compile(r"\.(?:" + text.replace(r"\*", "[^.]*") + ")$"), name) for name, text in endings.items()]


@lru_cache(maxsize=4096)
def known_provider(service: Service, host: str) -> str | None:
    return next((name for pattern, name in _patterns(service) if pattern.search(f".{host}")), None)


@lru_cache(maxsize=4096)
def owner_of_network(asn: int | None) -> str | None:
    return next((name for name, rule in _rules().items() if asn in rule.get("asn", ())), None)


def is_cloud(provider: str | None) -> bool:
    return provider is not None and "blocks" in _rules().get(provider, {})


@cache
def _cloud_blocks() -> dict[Network, str]:
    return {ipaddress.ip_network(block): name for name, rule in _rules().items() for block in rule.get("blocks", ())}


@lru_cache(maxsize=4096)
def cloud_at(address: str) -> str | None:
    """Names the cloud or CDN whose blocks hold an address."""
    parsed = ipaddress.ip_address(address)
    return next((name for block, name in _cloud_blocks().items() if parsed in block), None)


def provider_of(service: Service, host: str, domain: str) -> str:
    if site_of(host) == site_of(domain):
        return SELF_HOSTED
    return known_provider(service, host) or site_of(host)
