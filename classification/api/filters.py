"""Which domains a list is about."""

import re
from typing import Any

from django.db.models import QuerySet
from ninja import Field, Schema
from ninja.errors import HttpError

from classification import profiles, risk, versions
from classification.registry import classifiers
from classification.search import finding_condition, profile_condition, profiled_after, refuse_range
from classification.version_query import version_condition
from classification.versions import VersionRange
from scans import holder_search
from scans.importers.reading import zone_name
from scans.importers.rows import Unreadable
from scans.models import Domain


def _readings(text: str) -> list[Any]:
    """Lists the values that a query's text may stand for: 4.96 may be a version's text or a number."""
    if text in ("true", "false"):
        return [text == "true"]
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", text):
        return [text, float(text) if "." in text else int(text)]
    return [text]


class DomainFilter(Schema):
    label: list[str] = Field([], description="NAME:VALUE, such as dns.dnssec:bogus. Repeat it, and all must hold.")
    finding: list[str] = Field([], description="A code, such as dns.lame_server. Repeat it, and all must hold.")
    version: list[str] = Field(
        [], description="[LABEL:]PRODUCT RANGE, such as wordpress<6.4.3. Repeat it, and all must hold."
    )
    zone: str | None = None
    registrar: str | None = None
    active: bool | None = Field(None, description="False gives the names that have left their zone.")

    def _labels(self) -> list[tuple[str, list[Any]]]:
        owners = profiles.label_owners()
        wanted = []
        for name, colon, value in (each.partition(":") for each in self.label):
            if name not in owners or not colon:
                raise HttpError(400, f"Write a label as NAME:VALUE, with a name from: {', '.join(sorted(owners))}.")
            if owners[name].quotes_page:
                raise HttpError(400, f"{name} quotes a page, and cannot be filtered by.")
            try:
                refuse_range(name, value)
            except ValueError as error:
                raise HttpError(400, f"{error}.") from None
            wanted.append((name, _readings(value)))
        return wanted

    def _ranges(self) -> list[VersionRange]:
        try:
            return [versions.parse(text) for text in self.version]
        except ValueError as error:
            raise HttpError(400, f"{error}.") from None

    def candidates(self, after: int | None = None) -> QuerySet[Domain]:
        domains = Domain.objects.select_related("zone")
        labels = self._labels()
        if after and (self.finding or self.version or any(name not in risk.FILTERED for name, _ in labels)):
            domains = domains.filter(profiled_after(after))
        for name, values in labels:
            domains = domains.filter(risk.with_scores(name, values, profile_condition(name, values)))
        domains = domains.filter(*map(version_condition, self._ranges()))
        for code in self.finding:
            codes = {kind.code for each in classifiers().values() for kind in each.findings}
            if code not in codes:
                raise HttpError(400, f"There is no such finding. Choose from: {', '.join(sorted(codes))}.")
            domains = domains.filter(finding_condition(code))
        if self.zone is not None:
            try:
                domains = domains.filter(zone__name=zone_name(self.zone))
            except Unreadable as error:
                raise HttpError(400, str(error)) from None
        if self.registrar is not None:
            domains = domains.filter(registrar=self.registrar)
        return domains if self.active is None else domains.filter(active=self.active)

    def confirmed(self, domains: list[Domain]) -> list[Domain]:
        """Drops the domains that match only by an expired result, which a late purge has left."""
        if not (self.label or self.finding or self.version):
            return domains
        current = profiles.load([domain.pk for domain in domains])
        ranges = self._ranges()
        names = {name for name, _ in self._labels()}
        risks = risk.latest_labels(domains) if names.intersection(risk.FILTERED) else {}

        def is_match(domain: Domain) -> bool:
            profile = current.get(domain.pk)
            labels = (profile.labels if profile else {}) | risks.get(domain.pk, {})
            codes = {finding.code for finding in profile.findings} if profile else set()
            has_versions = all(each.found(labels) for each in ranges)
            return has_versions and names <= labels.keys() and codes.issuperset(self.finding)

        return list(filter(is_match, domains))


class HolderFilter(Schema):
    """Each takes a whole value in any case, or with a * a part. They need the scope `contacts`."""

    contact: str | None = None
    holder_id: str | None = None
    holder_name: str | None = None
    holder_organisation: str | None = None
    holder_country: str | None = None
    holder_phone: str | None = None
    verification: str | None = None
    tech_contact: str | None = None
    expires_at: str | None = Field(None, description="A year, month or day, such as 2027-03.")
    deleted_at: str | None = Field(None, description="A year, month or day.")

    def narrow(self, domains: QuerySet[Domain], *, is_allowed: bool) -> QuerySet[Domain]:
        wanted = self.model_dump(exclude_none=True)
        if wanted and not is_allowed:
            raise HttpError(403, "Searching by holder needs the scope 'contacts' and scans.view_contact.")
        try:
            return domains.filter(*(holder_search.condition(field, text) for field, text in wanted.items()))
        except ValueError as error:
            raise HttpError(400, f"That is not a date: {error}.") from None
