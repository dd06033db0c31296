"""When each site and address was last contacted. That has to outlast any Crawl-delay, and an erasure too."""

from django.conf import settings
from django.db.models import F, Value
from django.db.models.functions import Coalesce, Greatest

from core.clock import database_time
from frontier.models import AddressSlot, SiteTurn
from retention.holdings import exempt, housekeeping
from retention.rows import delete_slice

_DAY = 86400

exempt("When a site or address may next be contacted. Dropped a day after that time.", AddressSlot, SiteTurn)


@housekeeping("rested sites")
def drop_rested_sites() -> int:
    delay = Coalesce("crawl_delay", Value(float(settings.ZONEWATCH_DELAY)))
    rested_at = Greatest(F("held_until"), F("ended_at")) + delay
    return delete_slice(SiteTurn.objects.alias(rested_at=rested_at).filter(rested_at__lt=database_time() - _DAY))


@housekeeping("rested addresses")
def drop_rested_addresses() -> int:
    return delete_slice(AddressSlot.objects.filter(free_at__lt=database_time() - _DAY))
