"""Lowers the rate at an address where several sites have answered 429 or sent Retry-After."""

import zlib
from collections.abc import Collection

from django.db import transaction

from frontier.models import AddressSlot

SITES_NEEDED = 3
SLOW_SECONDS = 600  # after the last such reply
FIRST_STEP = 0.5  # seconds between requests, at least
LONGEST_STEP = 10
LONGEST_PAUSE = 60  # each site's own Retry-After holds in full

_MEMORY = 120  # seconds within which sites add up
_SETTLING = 5  # replies to requests that were already under way say nothing about the new rate


@transaction.atomic
def note_throttling(address: str, sites: Collection[str], retry_after: float, usual_step: float, now: float) -> None:
    """Notes sites' complaints. Each time that there are enough, the address gets a pause and at most half its rate."""
    slot, _ = AddressSlot.objects.select_for_update().get_or_create(address=address, defaults={"free_at": now})
    slowed_at = slot.slow_until - SLOW_SECONDS
    if 0 <= now - slowed_at < _SETTLING:
        return
    earlier = slot.throttled_by.split() if 0 <= now - slot.throttled_at < _MEMORY else []
    digests = {*earlier, *(f"{zlib.crc32(site.encode()):08x}" for site in sites)}
    if len(digests) < SITES_NEEDED:
        slot.throttled_by = " ".join(digests)
    else:
        step = max(usual_step, slot.slow_step if slot.slow_until > now else 0)
        doubled = max(2 * step, FIRST_STEP)
        longest = max(LONGEST_STEP, 2 * usual_step)
        slot.slow_step = min(doubled, longest)
        slot.slow_until = now + SLOW_SECONDS
        slot.free_at = max(slot.free_at, now + min(retry_after, LONGEST_PAUSE))
        slot.throttled_by = ""
    slot.throttled_at = now
    slot.save()


def slow_steps(now: float) -> dict[str, float]:
    """Gives the seconds between requests at each address that is slowed."""
    # A later end was written before the clock was set back.
    slowed = AddressSlot.objects.filter(slow_step__gt=0, slow_until__range=(now, now + 2 * SLOW_SECONDS))
    return dict(slowed.values_list("address", "slow_step"))
