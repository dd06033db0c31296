"""The index of all domains' favicons and page fingerprints. A row is written only when it has changed or grown old."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from abuse.models import PageTraits
from classification import profiles
from classification.events import Judged
from classification.pages import fingerprint as fingerprints
from core import bulk

FINGERPRINT, FAVICON = "content.fingerprint", "content.favicon"
# An unchanged row is written again this often, so that the purge does not take what is still true.
_REFRESH = 28 * 86400

same_page = fingerprints.is_near


def key_of(digest: str) -> int:
    """The last 60 bits of a hash in hexadecimal."""
    return int(digest[-15:], 16)


def band_keys(fingerprint: str) -> list[int]:
    return [key_of(band) for band in fingerprints.bands(fingerprint)]


def _period(domain_id: int, at: datetime) -> int:
    return int(at.timestamp() + domain_id % 28 * 86400) // _REFRESH  # the domains take turns


def note_pages(judged: Sequence[Judged]) -> None:
    owners, rows = profiles.label_owners(), []
    for each in judged:
        pk, before, after = each.domain.pk, each.before, each.after
        fingerprint, favicon = now = after.labels.get(FINGERPRINT), after.labels.get(FAVICON)
        then = (before.labels.get(FINGERPRINT), before.labels.get(FAVICON)) if before else (None, None)
        if now == then and not (before and any(now) and _period(pk, before.scanned_at) != _period(pk, each.at)):
            continue
        times = (
            after.sources.results[owners[label][0]][1] for label in (FINGERPRINT, FAVICON) if label in after.labels
        )
        collected_at = datetime.fromtimestamp(min(times, default=each.at.timestamp()), UTC)
        bands = band_keys(fingerprint) if fingerprint else [None] * fingerprints.BANDS
        rows.append((pk, collected_at, fingerprint or "", favicon and key_of(favicon), *bands))
    if rows:
        rows.sort(key=lambda row: row[0])
        bulk.upsert(PageTraits, ["domain"], ["collected_at", "fingerprint", *PageTraits.KEYS], rows)


def forget(domain_ids: Collection[int]) -> None:
    PageTraits.objects.filter(pk__in=domain_ids).delete()
