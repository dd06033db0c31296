"""What imports and abuse feeds leave behind."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from abuse.models import Feed, FeedEntry
from retention import files
from retention.holdings import Attachment, Rows, Subject, exempt, housekeeping, register
from retention.mentions import mentions
from scans.importers.uploads import KEEP_REFUSED, PREFIX
from scans.models import Coverage, Import, Source


class BadRows(Rows):
    """The bad rows that an import quotes, which may hold anything. The import's counts stay."""

    def erase(self, subject: Subject) -> Iterator[int]:
        for pk, bad_rows in list(self.rows().values_list("pk", "bad_rows")):
            if any(mentions(subject, cause) for _, cause in bad_rows):
                yield self._remove_mentions(pk, subject)

    @transaction.atomic
    def _remove_mentions(self, pk: int, subject: Subject) -> int:
        bad_rows = Import.objects.select_for_update().get(pk=pk).bad_rows
        kept = [[line, cause] for line, cause in bad_rows if not mentions(subject, cause)]
        Import.objects.filter(pk=pk).update(bad_rows=kept)
        return len(bad_rows) - len(kept)

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # they are about other domains too


register(BadRows(Import, "content", "started_at", domain=None, blank={"bad_rows": []}, name="bad rows of imports"))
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
