"""The objects that most domains depend on. They are counted ahead of time, in one statement over the whole map."""

import time
from collections import defaultdict
from datetime import datetime

from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from reports.counts.size import is_small
from reports.map.extraction import DOMAIN
from reports.map.locks import writing_map
from reports.map.reading import MapView, Node
from reports.map.recording import end_relations
from reports.models import Hub, MapObject, Ranking, Relation
from scans import revision
from scans.limits import cutoffs
from scans.models import Domain

KEPT = 50  # of each kind

# `near` is what a domain uses and what that uses; only a network lies a step further.
_RANKING = """
WITH live (source_kind, source, target_kind, target) AS ({live}),
direct AS (SELECT source AS domain, target_kind AS kind, target AS name FROM live WHERE source_kind = 'domain'),
hop AS (SELECT * FROM live WHERE source_kind <> 'domain' AND target_kind <> 'domain'),
near AS (
    SELECT domain, kind, name FROM direct
    UNION SELECT domain, target_kind, target FROM direct JOIN hop ON source_kind = kind AND source = name
),
reached AS (
    SELECT domain, kind, name FROM near WHERE kind <> 'network'
    UNION ALL SELECT DISTINCT domain, target_kind, target FROM near JOIN hop ON source_kind = kind AND source = name
    WHERE kind = 'address'
),
ranked AS (
    SELECT kind, name, COUNT(*) AS domains, ROW_NUMBER() OVER (PARTITION BY kind ORDER BY COUNT(*) DESC, name) AS place
    FROM reached GROUP BY kind, name
)
SELECT kind, name, domains FROM ranked WHERE place <= %s
"""


def rank_hubs() -> None:
    """Counts each object's dependent domains, and stores the largest of each kind."""
    now = timezone.now()
    started = time.monotonic()
    counted_revision = revision.current()
    live, parameters = (
        MapView().relations.values_list("source_kind", "source", "target_kind", "target").query.sql_with_params()
    )
    with connection.cursor() as cursor:
        cursor.execute(_RANKING.format(live=live), [*parameters, KEPT])
        ranked = cursor.fetchall()
    with writing_map():
        objects = MapObject.objects.filter(name__in={name for _, name, _ in ranked}).order_by("last_seen")
        latest = {(each.kind, each.name): each for each in objects}
        Hub.objects.all().delete()
        Hub.objects.bulk_create(
            Hub(kind=kind, name=name, domains=domains, data_class=seen.data_class, collected_at=seen.last_seen)
            for kind, name, domains in ranked
            if (seen := latest.get((kind, name)))
        )
        seconds = time.monotonic() - started
        Ranking.objects.update_or_create(
            pk=1, defaults={"taken_at": now, "seconds": seconds, "revision": counted_revision}
        )


def ranking_is_due() -> bool:
    """Is the ranking out of date? A large map is ranked again only after fifty times as long as that took."""
    ranking, now = Ranking.objects.first(), timezone.now()
    if ranking is None:
        return True
    rested = abs(now - ranking.taken_at).total_seconds() >= 50 * ranking.seconds
    return (rested or is_small()) and (ranking.taken_at.date() != now.date() or ranking.revision != revision.current())


def top_hubs() -> tuple[datetime | None, dict[str, list[Hub]]]:
    """Gives the time of the count, and the hubs by kind, largest first. A small map is counted again if need be."""
    if is_small() and ranking_is_due():
        rank_hubs()
    found = defaultdict(list)
    limits = cutoffs()
    for hub in Hub.objects.order_by("-domains", "name"):
        if hub.collected_at >= limits[hub.data_class]:
            found[hub.kind].append(hub)
    return Ranking.objects.values_list("taken_at", flat=True).first(), dict(found)


def ranked_size(node: Node) -> int | None:
    return Hub.objects.filter(kind=node.kind, name=node.name).values_list("domains", flat=True).first()


def close_gone_domains() -> None:
    """Ends the relations of domains that have left their zone, so that the history has a gap if one comes back."""
    still_open = Relation.objects.filter(source=OuterRef("name"), source_kind=DOMAIN, ended_at=None)
    gone = Domain.objects.filter(Exists(still_open), active=False).order_by("pk")
    after = 0
    while picked := list(gone.filter(pk__gt=after).values_list("pk", flat=True)[:500]):
        with transaction.atomic():
            by_time = defaultdict(list)
            locked = gone.filter(pk__in=picked).select_for_update(no_key=True)
            for name, at in locked.values_list("name", "cancelled_at"):
                by_time[at or timezone.now()].append(name)
            for at, names in by_time.items():
                end_relations(names, at)
        after = picked[-1]
