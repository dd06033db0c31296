"""What imports and abuse feeds leave behind."""

from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db.models import Q
from django.utils import timezone

from abuse.models import Feed, FeedEntry
from retention import files
from retention.holdings import Attachment, Rows, Subject, exempt, housekeeping, register
from scans.importers.uploads import KEEP_REFUSED, PREFIX
from scans.models import Coverage, Import, Source


class BadRows(Rows):
    """The bad rows that an import quotes, which may hold anything. The import's counts stay."""

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # they are about other domains too


def _quoting(subject: Subject) -> Q:
    return Q(bad_rows__icontains=subject.domain.name)


register(BadRows(Import, "content", "started_at", domain=_quoting, blank={"bad_rows": []}, name="bad rows of imports"))
register(Rows(FeedEntry, "web", "seen_at", name="remembered feed entries"))
exempt("Where the registry's names and the abuse feeds come from. They name no domain.", Coverage, Feed, Source)


@housekeeping("stray uploads")
def drop_stray_uploads() -> int:
    """Deletes old uploads, which are left when a process dies between storing a file and recording it."""
    before = timezone.now() - KEEP_REFUSED - timedelta(days=1)
    stray = [name for name in files.walk(default_storage, PREFIX) if default_storage.get_modified_time(name) < before]
    for name in stray:
        default_storage.delete(name)
    return len(stray)
