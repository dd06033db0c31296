"""The settings that keep a process's scans inside a practice zone."""

from typing import Any

from demo.practice.zone import PracticeZone


def settings_for(zone: PracticeZone) -> dict[str, Any]:
    return {
        "ZONEWATCH_ADDRESS_MAP": zone.address_map,
        "ZONEWATCH_RESOLVERS": zone.resolvers,
        "ZONEWATCH_ALLOW_NETWORKS": list(zone.networks),
        "ZONEWATCH_CA_BUNDLE": zone.ca_bundle,
    }
