"""The index of all domains' favicons and page fingerprints. A row is written only when it has changed or grown old."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from abuse.models import PageTraits
from classification import profiles
from classification.judged import Judged
from classification.pages import fingerprint as fingerprints
from core import bulk

FINGERPRINT = "content.fingerprint"
FAVICON = "content.favicon"
_INDEXED = (FINGERPRINT, FAVICON)
# An unchanged row is written again this often, so that the purge does not take what is still true.
_REFRESH = 28 * 86400

same_page = fingerprints.is_near


def key_of(digest: str) -> int:
    """Returns the last 60 bits of a hexadecimal hash, as a number."""
    return int(digest[-15:], 16)


def band_keys(fingerprint: str) -> list[int]:
    return [key_of(band) for band in fingerprints.bands(fingerprint)]


def _refresh_period(domain_id: int, at: datetime) -> int:
    offset = domain_id % 28 * 86400  # spreads the writes over the period
    return int(at.timestamp() + offset) // _REFRESH


def _needs_writing(scan: Judged) -> bool:
    before = scan.before.labels if scan.before else {}
    after = scan.after.labels
    if any(before.get(label) != after.get(label) for label in _INDEXED):
        return True
    if not scan.before or not any(after.get(label) for label in _INDEXED):
        return False
    return _refresh_period(scan.domain.pk, scan.before.scanned_at) != _refresh_period(scan.domain.pk, scan.at)


def _collected_at(scan: Judged, owners: Mapping[str, profiles.LabelOwner]) -> datetime:
    """Returns when the older of the fingerprint and the favicon was determined."""
    times = []
    for label in _INDEXED:
        if label in scan.after.labels:
            stamp = scan.after.sources.results[owners[label].classifier]
            times.append(stamp.at)
    return datetime.fromtimestamp(min(times, default=scan.at.timestamp()), UTC)


def update(judged: Sequence[Judged]) -> None:
    changed = sorted(filter(_needs_writing, judged), key=lambda scan: scan.domain.pk)
    if not changed:
        return
    owners = profiles.label_owners()
    rows = []
    for scan in changed:
        fingerprint = scan.after.labels.get(FINGERPRINT, "")
        favicon = scan.after.labels.get(FAVICON)
        favicon_key = key_of(favicon) if favicon else None
        bands = band_keys(fingerprint) if fingerprint else [None] * fingerprints.BANDS
        rows.append((scan.domain.pk, _collected_at(scan, owners), fingerprint, favicon_key, *bands))
    bulk.upsert(PageTraits, ["domain"], ["collected_at", "fingerprint", "favicon", *PageTraits.BANDS], rows)


def remove(domain_ids: Collection[int]) -> None:
    PageTraits.objects.filter(pk__in=domain_ids).delete()
