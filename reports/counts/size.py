"""Tells a small installation, which counts at once, from a large one."""

from scans import zone_size

SMALL = 10_000  # up to this many domains, a page that finds its figures stale counts again at once


def is_small() -> bool:
    return zone_size.has_at_most(SMALL)
