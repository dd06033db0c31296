"""The ways in which the registry's data relates other domains to a case."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from abuse.models import Case
from abuse.risk import candidates
from abuse.risk.background import Background
from abuse.risk.privacy import Mask
from classification.policy import current_policy
from scans import holder_search
from scans.models import Domain

MINUTE = "minute"
HOLDER_NAME = "holder_name"
TITLES = {
    "holder_id": "Same holder",
    HOLDER_NAME: "Same holder's name",
    "contact": "Same e-mail address",
    "holder_phone": "Same phone number",
    MINUTE: "Same registrar and minute",
}


def kinds_of(case: Case, *, with_holder: bool) -> list[str]:
    """Lists the ways that apply. A detail that many holders share relates nobody."""
    if case.former_holder:  # what is stored now is the next holder's
        return []
    [candidate] = batch = candidates.stored([case.domain_id], timezone.now())
    kinds = list(Background(batch, current_policy()).holder_records(candidate)) if with_holder else []
    holder = candidate.holder
    if with_holder and holder.holder_name and not holder.holder_id and candidate.mask is Mask.NONE:
        kinds.insert(0, HOLDER_NAME)
    return [*kinds, MINUTE] if candidate.minute and candidate.registrar else kinds


def domains_like(case: Case, kind: str) -> QuerySet[Domain]:
    [candidate] = candidates.stored([case.domain_id], timezone.now())
    if kind != MINUTE:
        key = holder_search.key_of(kind, candidate.detail(kind))
        return Domain.objects.filter(pk__in=holder_search.ids_with(kind, [key]))
    if not (minute := candidate.minute):
        return Domain.objects.none()
    end = minute + timedelta(minutes=1)
    return Domain.objects.filter(registrar=candidate.registrar, registered_at__gte=minute, registered_at__lt=end)
