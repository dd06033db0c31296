"""The names that share a holder's ID, e-mail address or phone, and what our verdicts say of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Min

from abuse.models import Case
from abuse.models.cases import CaseQuerySet, Origin, Verdict
from abuse.risk.candidates import Candidate
from abuse.risk.privacy import Mask, mask_of
from core import bulk
from scans import holder_search
from scans.models import Domain
from scans.models.domains import NEW_FOR

DETAILS = {"holder_id": "holder ID", "contact": "e-mail address", "holder_phone": "phone number"}
SAMPLE = 1000  # of the names with one detail, the latest this many stand for all
ABUSIVE_SHARE = 0.25  # a detail is an abuser's if this share of its names is abusive
_MANY_HOLDERS = 10
_POSING_FROM = 3  # abusive names; a small privacy service may well have one or two


class Peer(NamedTuple):
    """One of the names with a certain detail."""

    name: str
    registered_at: datetime | None
    holder: str  # the holder's ID, or else name
    confirmed_at: datetime | None = None
    dismissed_at: datetime | None = None
    is_masked: bool = False  # its holder looks like a privacy service


def abusive_cases() -> CaseQuerySet:
    """Selects the verdicts that count against whoever held the name. A hacked site's holder is a victim."""
    return Case.objects.unexpired().filter(verdict=Verdict.CONFIRMED).exclude(origin=Origin.HACKED)


def confirmed_cases() -> CaseQuerySet:
    """Selects the verdicts that count against a name's present holder."""
    return abusive_cases().filter(former_holder=False)


def dismissed_cases() -> CaseQuerySet:
    return Case.objects.unexpired().filter(verdict=Verdict.DISMISSED, former_holder=False)


def first_verdicts(cases: CaseQuerySet) -> dict[int, datetime]:
    """Gives the time of each domain's first verdict among these cases."""
    return dict(cases.order_by().values_list("domain").annotate(Min("decided_at")))


def keys_of(candidate: Candidate) -> list[tuple[str, str]]:
    """Lists the holder's details by field and key. A privacy service's address is not the holder's."""
    holder = candidate.holder
    if not (candidate.contact or holder.holder_id or holder.holder_phone):
        return []
    is_service = candidate.mask is Mask.SERVICE
    fields = [field for field in DETAILS if not (is_service and field == "contact")]
    return [(field, holder_search.key_of(field, value)) for field in fields if (value := candidate.detail(field))]


def latest_ids(field: str, keys: list[str]) -> list[int]:
    """Finds the domains with these keys. A key of very many names is asked for alone, and gives only SAMPLE."""
    rows = holder_search.ids_with(field, keys).values_list("pk", flat=True)
    if len(keys) == 1:
        return list(rows.order_by("-pk")[:SAMPLE])
    limit = SAMPLE + 5 * len(keys)
    if len(ids := list(rows[:limit])) < limit:
        return ids
    middle = len(keys) // 2
    return latest_ids(field, keys[:middle]) + latest_ids(field, keys[middle:])


def load_peers(field: str, keys: Collection[str]) -> dict[str, list[Peer]]:
    """Gives by key the names that have it, also those that have left the zone."""
    peers = defaultdict(list)
    path = field if field == "contact" else f"registration__{field}"
    holder_columns = [f"registration__{name}" for name in ("holder_id", "holder_name", "holder_organisation")]
    columns = ("pk", "name", "registered_at", "new_at", "contact", *holder_columns, path)
    for ids in bulk.chunks(sorted(latest_ids(field, sorted(keys)), reverse=True), 5000):
        confirmed = first_verdicts(confirmed_cases().filter(domain__in=ids))
        dismissed = first_verdicts(dismissed_cases().filter(domain__in=ids))
        rows = Domain.objects.filter(pk__in=ids).order_by("-pk").values_list(*columns)
        for pk, name, registered_at, new_at, contact, holder_id, holder_name, organisation, value in rows:
            holder = (holder_id or holder_name or "").lower()
            mask = mask_of(contact, holder_name or "", organisation or "")
            # Behind a service's address, the ID and the phone may be those of all its customers.
            confirmed_at = None if mask is Mask.SERVICE else confirmed.get(pk)
            peer = Peer(name, registered_at or new_at, holder, confirmed_at, dismissed.get(pk), mask is not Mask.NONE)
            peers[holder_search.key_of(field, value or "")].append(peer)
    return {key: found[:SAMPLE] for key, found in peers.items()}


@dataclass(frozen=True, slots=True)
class HolderRecord:
    """What was known at one moment of the names with one detail."""

    confirmed: set[str]
    clean: set[str]  # dismissed, or past their first month with no abuse confirmed
    times: list[datetime]  # of the registrations, in order
    is_shared: bool  # many holders use it, as they do a reseller's or a privacy service's

    @classmethod
    def of(cls, peers: Iterable[Peer], at: datetime) -> "HolderRecord":
        latest = at + timedelta(days=1)  # a registry's times may be local ones, and so ahead of ours
        known = [peer for peer in peers if not peer.registered_at or peer.registered_at <= latest]
        confirmed = {peer.name for peer in known if peer.confirmed_at and peer.confirmed_at < at}
        dismissed = {peer.name for peer in known if peer.dismissed_at and peer.dismissed_at < at}
        settled = {peer.name for peer in known if not peer.registered_at or at - peer.registered_at > NEW_FOR}
        times = sorted(peer.registered_at for peer in known if peer.registered_at)
        return cls(confirmed, (dismissed | settled) - confirmed, times, _is_shared(known, confirmed))


def _is_shared(peers: list[Peer], confirmed: set[str]) -> bool:
    """An abuser may invent a holder for each name, or pose as a service, but then many of the names are abusive."""
    abusive_from = ABUSIVE_SHARE * len(peers)
    unmasked = {peer.name for peer in peers if not peer.is_masked}
    if 2 * len(unmasked) < len(peers) and not unmasked & confirmed:
        return len(confirmed) < max(abusive_from, _POSING_FROM)
    has_many_holders = len({peer.holder for peer in peers if peer.holder}) >= _MANY_HOLDERS
    return has_many_holders and len(confirmed) < abusive_from
