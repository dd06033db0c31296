"""Keeps a verdict counting against its holder after the name has gone to somebody else."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any

from django.utils import timezone

from abuse.models import FormerHolderDetail
from abuse.risk import candidates, holders
from abuse.risk.holders import Peer
from abuse.risk.privacy import Mask


def _digest(field: str, key: str) -> str:
    return hashlib.sha256(f"{field}:{key.lower()}".encode()).hexdigest()


def remember(domain_ids: Collection[int], **_: Any) -> None:
    """Notes the holder's details on the confirmed cases of names that are about to get a new holder."""
    cases = list(holders.confirmed_cases().filter(domain__in=domain_ids).values_list("pk", "domain"))
    leaving = candidates.stored({domain_id for _, domain_id in cases}, timezone.now())
    details = {each.domain_id: holders.keys_of(each) for each in leaving if each.mask is not Mask.SERVICE}
    FormerHolderDetail.objects.bulk_create(
        FormerHolderDetail(case_id=case_id, digest=_digest(field, key))
        for case_id, domain_id in cases
        for field, key in details.get(domain_id, ())
    )


def load_peers(field: str, keys: Collection[str]) -> Iterator[tuple[str, Peer]]:
    """Yields the abusive names that once had one of these keys, each after its key."""
    key_by_digest = {_digest(field, key): key for key in keys}
    cases = holders.abusive_cases().filter(former_holder_details__digest__in=key_by_digest)
    rows = cases.order_by("-decided_at").values_list("former_holder_details__digest", "domain__name", "decided_at")
    for digest, name, decided_at in rows:
        # The same holder may have the name again, which is another registration.
        yield key_by_digest[digest], Peer(f"{name} (earlier)", None, "", decided_at)
