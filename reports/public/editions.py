"""One edition of the open statistics for each snapshot, over all zones and registrars."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.audit import audit
from reports.counts.measures import measures
from reports.counts.reading import Cell, Figures, Scope, figures, spread
from reports.counts.vocabulary import is_known
from reports.models import Edition, Publication, Snapshot, Tally
from reports.models.counts import TallyState
from reports.public.disclosure import Held, disclose, hold, rounded

_TOTAL = "total"


def _editions() -> QuerySet[Edition]:
    """Gives the editions, without those of days to come, which were made while the clock was ahead."""
    return Edition.objects.filter(day__lte=timezone.now().date())


def is_public() -> bool:
    return Publication.objects.filter(enabled=True).exists()


def set_public(enabled: bool, actor: str) -> None:
    with transaction.atomic():
        Publication.objects.update_or_create(pk=1, defaults={"enabled": enabled})
        audit(actor, "open statistics", "turned on" if enabled else "turned off")
        if not enabled:
            return
        last = _editions().order_by("-day").values_list("day", flat=True).first()
        days = last or date.min, timezone.now().date()
        for snapshot in Snapshot.objects.filter(day__range=days).order_by("day"):
            publish(snapshot)


def publish(snapshot: Snapshot) -> None:
    """Makes the snapshot's edition. An earlier day is never made again, since its versions could be compared."""
    if not Publication.objects.select_for_update().filter(enabled=True).first():
        return
    last = _editions().order_by("-day").first()
    if last and last.day > snapshot.day:
        return
    before: Held = last.held if last else {}
    held = {_TOTAL: hold(before.get(_TOTAL, {}), {_TOTAL: snapshot.domains})}
    for name, by_day in figures(Scope(), measures(), [snapshot.day]).items():
        counts = {
            f"{state}:{value}": count
            for (state, value), count in by_day[snapshot.day].items()
            if (is_known(name, value) if state == TallyState.VALUE else state != TallyState.OTHER)
        }
        held[name] = hold(before.get(name, {}), counts)
    Edition.objects.update_or_create(day=snapshot.day, defaults={"held": held})


@dataclass(frozen=True, slots=True)
class Statistics:
    """All that is public: the page, the CSV and the JSON are three forms of it."""

    totals: dict[date, int]  # in order
    figures: dict[str, Figures]


def statistics() -> Statistics:
    days = _editions().order_by("day").values_list("day", flat=True)
    found = Statistics({}, {name: {} for name in measures()})
    for edition in Edition.objects.filter(day__in=spread(list(days))).order_by("day"):
        total = edition.held[_TOTAL].get(_TOTAL, 0)
        if not rounded(total):
            continue
        found.totals[edition.day] = rounded(total)
        for name in found.figures.keys() & edition.held.keys():
            bars_overlap = name == Tally.FINDINGS or measures()[name].many
            public = disclose(edition.held[name], None if bars_overlap else total)
            found.figures[name][edition.day] = Counter({Cell(*key.split(":", 1)): n for key, n in public.items()})
    return found
