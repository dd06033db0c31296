"""Current labels and findings. Each classifier's result in a row has an age of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from classification import profiles
from classification.models import Profile
from core import bulk
from retention.holdings import Due, Rows, Subject, housekeeping, register
from retention.rows import delete_slice
from scans.limits import cutoffs

_SLICE = 500
# Such a row only points at observations of a class that is kept for longer than labels are.
_BARE = Q(sources__startswith=bulk.to_json(profiles.Sources()).partition(',"observed"')[0])


def _lock(rows: QuerySet[Profile]) -> list[int]:
    """Locks the profiles, in the order in which a finishing scan writes them, and gives their ids."""
    return list(rows.select_for_update().order_by("pk").values_list("pk", flat=True))


def _rewrite(domain_ids: Sequence[int], kept: dict[int, profiles.Current]) -> int:
    profiles.save(kept)
    Profile.objects.filter(pk__in=set(domain_ids) - kept.keys()).delete()
    return len(domain_ids)


class Results(Rows):
    def purge(self, due: Due) -> int:
        while picked := list(self.expired(due).values_list("pk", flat=True)[:_SLICE]):
            with transaction.atomic():
                if locked := _lock(self.expired(due).filter(pk__in=picked)):
                    return _rewrite(locked, profiles.load(locked, cutoffs() | {self.data_class: due.before}))
        return 0


class Labels(Results):
    def erase(self, subject: Subject) -> Iterator[int]:
        yield delete_slice(Profile.objects.filter(pk__in=subject.ids))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        return 0  # a verdict is given only for a job that still exists

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        for pk, current in profiles.load(subject.ids).items():
            yield {
                "name": subject.scanned_under.get(pk, subject.domain.name),
                "scanned_at": current.scanned_at,
                "labels": current.labels,
                "findings": current.findings,
            }


def _drop_quotes(locked: list[int]) -> int:
    owners = profiles.label_owners()
    kept = {
        pk: replace(current, labels=profiles.split_labels(current.labels, owners)[0])
        for pk, current in profiles.load(locked).items()
    }
    return _rewrite(locked, kept)


class Quotes(Results):
    def purge(self, due: Due) -> int:
        if due.future:
            misdated = self.rows().filter(quoted_at__gte=due.future)
            with transaction.atomic():
                if locked := _lock(misdated.filter(pk__in=misdated.values("pk")[:_SLICE])):
                    return _drop_quotes(locked)
        return super().purge(due._replace(future=None))

    def erase(self, subject: Subject) -> Iterator[int]:
        return self._unquote(subject, self.rows().filter(quoted_at__isnull=False))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        return sum(self._unquote(subject, self.rows().filter(quoted_at__lt=start.replace(microsecond=0))))

    def _unquote(self, subject: Subject, rows: QuerySet[Profile]) -> Iterator[int]:
        """Drops the quotes of domains that redirect to the erased one, and so have its title as their own."""
        candidates = Profile.objects.filter(subject.maybe_elsewhere | Q(pk__in=subject.ids))
        final_urls = rows.filter(pk__in=candidates).values_list("pk", "labels__web.final_url")
        for chunk in bulk.chunks([pk for pk, url in final_urls if url and subject.owns_url(url)], _SLICE):
            with transaction.atomic():
                count = _drop_quotes(_lock(Profile.objects.filter(pk__in=chunk)))
            yield count


register(Labels(Profile, "web", "oldest_at", where=~_BARE, name="current labels and findings"))
register(Quotes(Profile, "content", "quoted_at", domain=None, name="titles and excerpts", position=51))


@housekeeping("empty profiles")
def drop_empty_profiles() -> int:
    return delete_slice(Profile.objects.filter(_BARE, oldest_at__lt=min(cutoffs().values())))
