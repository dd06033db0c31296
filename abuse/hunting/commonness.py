"""Tells the indicators that relate domains from those that everybody has."""

import tomllib
from functools import cache
from pathlib import Path

from abuse.hunting import index
from abuse.hunting.indicators import FAVICON, FORM_TARGET, SCRIPT_HOST, Indicator
from scans import zone_size
from scans.probes.names import owner_of

# An indicator is common if more than a fiftieth of the zone has it, within these bounds.
_ZONE_SHARE = 50
_MOST = 5000
_LEAST = 500  # an account, wallet or number is one party's, so only a provider's puts it on many sites
_LEAST_IF_SHAREABLE = 50
_SHAREABLE = (SCRIPT_HOST, FORM_TARGET, FAVICON)


@cache
def _services() -> dict[str, frozenset[str]]:
    lists = tomllib.loads(Path(__file__).with_name("shared_services.toml").read_text())
    return {name: frozenset(entries.split()) for name, entries in lists.items()}


def is_shared_service(indicator: Indicator) -> bool:
    host, _, path = indicator.value.partition("/")
    if indicator.kind not in (SCRIPT_HOST, FORM_TARGET) or "@" in host:
        return False
    names = {host, owner_of(host)}
    return bool(names & _services()["for_everybody"] or (not path and names & _services()["customer_in_path"]))


def is_common(indicator: Indicator) -> bool:
    if is_shared_service(indicator):
        return True
    carriers = index.rows_with(indicator).order_by().values("domain_id").distinct()[: _MOST + 1].count()
    if carriers <= (_LEAST_IF_SHAREABLE if indicator.kind in _SHAREABLE else _LEAST):
        return False
    return carriers > _MOST or zone_size.has_at_most(carriers * _ZONE_SHARE - 1)
