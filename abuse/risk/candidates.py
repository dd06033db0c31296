"""A registration that is to be scored, whether it is stored or only applied for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, time

from abuse.risk.privacy import Mask, mask_of
from scans.importers.rows import Holder, Row
from scans.models import Domain, Registration

NO_HOLDER = Holder()


@dataclass(slots=True)
class Candidate:
    name: str
    at: datetime  # it is scored by what was known before this moment
    registered_at: datetime | None
    registrar: str
    contact: str
    holder: Holder
    cancelled_at: datetime | None = None  # when we saw it leave the zone
    domain_id: int | None = None  # None unless it is in the zone
    minute: datetime | None = None  # in which it was registered, if the registry gave a time of day

    @property
    def mask(self) -> Mask:
        return mask_of(self.contact, self.holder.holder_name, self.holder.holder_organisation)

    def detail(self, field: str) -> str:
        return self.contact if field == "contact" else str(getattr(self.holder, field))


def minute_of(moment: datetime | None) -> datetime | None:
    """Gives the minute of a registration. Midnight stands for a date that came without a time."""
    return moment.replace(second=0, microsecond=0) if moment and moment.time() != time.min else None


def stored(domain_ids: Collection[int], at: datetime) -> list[Candidate]:
    rows = Registration.objects.filter(pk__in=domain_ids).values_list("pk", *Holder._fields)
    holders = {pk: Holder(*values) for pk, *values in rows}
    return [
        Candidate(
            name=domain.name,
            at=at,
            registered_at=domain.registered_at or domain.new_at,
            registrar=domain.registrar,
            contact=domain.contact,
            holder=holders.get(domain.pk, NO_HOLDER),
            cancelled_at=domain.cancelled_at,
            domain_id=domain.pk,
            minute=minute_of(domain.registered_at),
        )
        for domain in Domain.objects.filter(pk__in=domain_ids).defer("history").order_by("pk")
    ]


def applied_for(rows: Sequence[Row], now: datetime) -> list[Candidate]:
    """Takes each row for a registration, which is made now unless it has a date."""
    found = Domain.objects.filter(name__in={row.name for row in rows})
    known = {each.name: each for each in found.values_list("name", "pk", "active", "cancelled_at", named=True)}
    candidates = []
    for row in rows:
        candidate = Candidate(
            row.name, now, row.registered_at or now, row.registrar, row.contact, row.holder or NO_HOLDER
        )
        candidate.minute = minute_of(row.registered_at)
        if domain := known.get(row.name):
            candidate.cancelled_at = domain.cancelled_at
            candidate.domain_id = domain.pk if domain.active else None
        candidates.append(candidate)
    return candidates
