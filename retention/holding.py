"""What purge, erasure, download and proof ask of each place where collected data lies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db.models import Model, Q

from scans.host_keys import at_or_under
from scans.models import Domain
from scans.probes.names import parent_of
from scans.probes.render.facts import original_url

SLICE = 2000  # rows per transaction, so that a scan never waits long


class Due(NamedTuple):
    """What a purge is to remove."""

    before: datetime  # everything collected before this must go
    at_most: datetime  # a file or partition may go whole if all of it was collected before this
    future: datetime | None = None  # if set, so must everything that is dated from then on


class Attachment(NamedTuple):
    """A file in a domain's download."""

    name: str
    content: bytes


class Absent(Exception):
    """A store is out of reach, and may have been deleted. Its text is for the user, and quotes no collected data."""


@dataclass(frozen=True)
class Subject:
    """The domain that is erased or downloaded."""

    domain: Domain
    until: datetime | None = None  # when an erasure is tried again: what was collected from then on may stay

    @cached_property
    def scanned_under(self) -> dict[int, str]:
        """Finds, by id, the names under it that were only scanned by hand. The index on the zone finds them."""
        under = Domain.objects.filter(zone=None, name__endswith=f".{self.domain.name}")
        return {pk: name for pk, name in under.values_list("pk", "name") if self.owns_host(name)}

    @cached_property
    def ids(self) -> list[int]:
        return [self.domain.pk, *self.scanned_under]

    @cached_property
    def names(self) -> set[str]:
        return {self.domain.name, *self.scanned_under.values()}

    @cached_property
    def maybe_elsewhere(self) -> Q:
        """Selects, in a table with a `foreign_host`, the rows of other domains that may be about its pages."""
        return at_or_under("foreign_host", self.domain.name) | Q(domain__in=self._above)

    @cached_property
    def _above(self) -> list[int]:
        """Finds the ids of the domains that it lies under."""
        labels = self.domain.name.split(".")
        names = [".".join(labels[start:]) for start in range(1, len(labels))]
        return list(Domain.objects.filter(name__in=names).values_list("pk", flat=True))

    @cached_property
    def _is_registered(self) -> Callable[[str], bool]:
        registered = Domain.objects.filter(zone__isnull=False)
        return cache(lambda name: name.isprintable() and registered.filter(name=name).exists())

    def owns_host(self, host: str) -> bool:
        """Is the host the domain or under it, and not part of a registration of its own?"""
        host = host.lower().removesuffix(".")
        while host.endswith(f".{self.domain.name}") and not self._is_registered(host):
            host = parent_of(host)
        return host == self.domain.name

    def owns_url(self, url: str) -> bool:
        try:
            return self.owns_host(urlsplit(original_url(url)).hostname or "")
        except ValueError:
            return False


class Holding(ABC):
    """A place where collected data of one class is stored.

    Each method that removes something leaves a consistent store if it is killed, and is safe to run again.
    """

    name: str  # for people, in the plural; unique within its class
    data_class: str
    models: tuple[type[Model], ...] = ()  # those that it answers for
    keep: timedelta | None = None  # for working copies, which go after this time if that is before the limit
    position: int = 50  # lower goes first: an index goes before the files that it points to
    copies: bool = False  # it is filled from the others, so its erasure counts as done only once theirs has worked

    @abstractmethod
    def oldest(self) -> datetime | None:
        """Find the collection time of the oldest item that is really there."""

    @abstractmethod
    def count(self, due: Due) -> int:
        """Count the items that a purge would remove."""

    @abstractmethod
    def purge(self, due: Due) -> int:
        """Remove a bounded slice and count its items. It is called until it returns 0."""

    @abstractmethod
    def erase(self, subject: Subject) -> Iterable[int]:
        """Remove all that is about one domain, yielding the count of each slice."""

    @abstractmethod
    def download(self, subject: Subject, cutoff: datetime) -> Iterable[Mapping[str, Any] | Attachment]:
        """Yield what is held about one domain, from `cutoff` on. Mappings become lines of JSON."""

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        """Remove what tasks that ran between these times have left behind. It is called once after an erasure."""
        return 0
