"""The filters of the domain list that a campaign was started from."""

import msgspec
from django.db.models import QuerySet

from classification import search
from scans.models import Domain, Zone


class Selection(msgspec.Struct, frozen=True):
    # The conditions, which a holder can put right.
    labels: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    match_any: bool = False
    # These only say which domains to start from.
    registrars: tuple[str, ...] = ()
    zone: int | None = None  # 0 for the names that were scanned by hand
    has_search: bool = False
    searches_holders: bool = False

    @classmethod
    def decode(cls, stored: str) -> "Selection":
        return msgspec.json.decode(stored, type=cls)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def has_conditions(self) -> bool:
        return bool(self.labels or self.findings or self.ranges)

    def domains(self, search_text: str = "") -> QuerySet[Domain]:
        """Selects the list's domains that are in their zone. Raises ValueError."""
        domains = Domain.objects.filter(active=True)
        if self.registrars:
            domains = domains.filter(registrar__in=self.registrars)
        if self.zone is not None:
            domains = domains.filter(zone=self.zone or None)
        if self.has_search:
            find = search.by_holder_or_name if self.searches_holders else search.by_name
            domains = find(domains, search_text)
        return search.with_results(domains, self.labels, self.findings, self.match_any, self.ranges)

    def in_words(self) -> list[str]:
        filters = {"version": self.ranges, "label": self.labels, "finding": self.findings}
        parts = [search.describe_filter(key, value) for key, values in filters.items() for value in values]
        if self.match_any and len(parts) > 1:
            parts = [" or ".join(parts)]
        parts += [search.describe_filter("registrar", name) for name in self.registrars]
        if self.zone is not None:
            parts.append(f"Zone: {Zone.objects.filter(pk=self.zone).first() or 'scanned by hand'}")
        if self.has_search:
            parts.append("Found by a search")
        return parts or ["All domains"]
