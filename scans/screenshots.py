"""Indexes screenshots, reads their pictures, and compares their perceptual hashes."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime

from django.db.models import QuerySet

from core import bulk
from scans.host_keys import foreign_host_keys
from scans.limits import cutoffs
from scans.models import Capture, Screenshot
from scans.probes.render.facts import RenderFacts, stored_url
from scans.warc import read_capture

_BAND_BITS = 16
_MAX_DISTANCE = 32  # of 256 bits


def band_keys(image_hash: str) -> list[int]:
    """Deals the hash's coarsest bits out to the bands in turn."""
    count = len(Screenshot.BANDS)
    bits = f"{int(image_hash, 16):0{4 * len(image_hash)}b}"[: count * _BAND_BITS]
    return [int(bits[band::count], 2) for band in range(count)]


def look_alike(image_hash: str, other: str) -> bool:
    return (int(image_hash, 16) ^ int(other, 16)).bit_count() <= _MAX_DISTANCE


def index(renders: Mapping[int, RenderFacts]) -> None:
    """Adds these domains' new screenshots. The earlier ones of the same pages are no longer found by their hash."""
    rows = []
    for domain_id, facts in sorted(renders.items()):
        for page in facts.pages:
            if page.end != "rendered":
                continue
            at = datetime.fromtimestamp(page.at, UTC)
            earlier = Screenshot.objects.filter(domain=domain_id, url=page.url, collected_at__lt=at)
            earlier.exclude(band0=None).update(**dict.fromkeys(Screenshot.BANDS))
            bands = band_keys(page.image_hash) if page.image_hash else [None] * len(Screenshot.BANDS)
            [key] = foreign_host_keys([(domain_id, page.final_url)])
            rows.append((domain_id, at, page.url, page.final_url, key, page.main, page.image_hash, *bands))
    columns = ["url", "final_url", "foreign_host", "main", "image_hash", *Screenshot.BANDS]
    bulk.upsert(Screenshot, ["domain", "collected_at"], columns, rows)


def unexpired() -> QuerySet[Screenshot]:
    return Screenshot.objects.filter(collected_at__gte=cutoffs()["content"])


def of_domains(domain_ids: Collection[int]) -> QuerySet[Screenshot]:
    """Gives these domains' screenshots, the latest first."""
    return unexpired().filter(domain__in=domain_ids).order_by("-collected_at")


def read_picture(screenshot: Screenshot, part: str) -> bytes:
    """Reads the JPEG of the `screenshot` or its `thumbnail`. Raises FileNotFoundError."""
    url = stored_url(part, screenshot.final_url)
    capture = Capture.objects.filter(domain=screenshot.domain_id, collected_at=screenshot.collected_at, url=url).first()
    if not capture:
        raise FileNotFoundError(url)
    return read_capture(capture).body


def latest_of_each_page(found: Iterable[Screenshot]) -> list[Screenshot]:
    """Takes one domain's screenshots, the latest first."""
    by_page: dict[str, Screenshot] = {}
    for screenshot in found:
        by_page.setdefault("" if screenshot.main else screenshot.url, screenshot)
    return list(by_page.values())
