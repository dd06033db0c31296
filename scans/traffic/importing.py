"""Stores query counts. All files are read before anything is written, so one that is unreadable changes nothing."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date

from django.db import transaction
from django.utils import timezone

from core import bulk
from core.audit import audit
from core.pieces import pieces
from scans import events
from scans.importers.rows import Unreadable
from scans.models import Domain, QueryWeek
from scans.models.traffic import WEEKDAYS
from scans.traffic.reading import QueryCount
from scans.traffic.weeks import kept_from, week_of

_PIECE = 20_000  # counts in one transaction


@dataclass(slots=True)
class Outcome:
    """Counts the counts, of which there is one for each name and day."""

    stored: int = 0
    unknown: int = 0
    too_old: int = 0
    in_future: int = 0

    def __str__(self) -> str:
        left_out = {
            "for names that have not been imported": self.unknown,
            "too old to keep": self.too_old,
            "dated in the future": self.in_future,
        }
        causes = ", ".join(f"{count:,} {cause}" for cause, count in left_out.items() if count)
        stored = f"{self.stored:,} daily {'count' if self.stored == 1 else 'counts'} stored"
        return f"{stored}; left out: {causes}" if causes else stored


def import_counts(counts: Iterable[QueryCount], actor: str) -> Outcome:
    """Adds up the counts of each name and day, and puts the sum in place of an earlier import's. Raises Unreadable."""
    outcome = Outcome()
    with _summed(counts) as days:
        oldest = kept_from()
        for day, sums in days:
            if day > timezone.now().date():
                outcome.in_future += sum(1 for _ in sums)
            elif week_of(day) < oldest:
                outcome.too_old += sum(1 for _ in sums)
            else:
                for piece in pieces(sums, _PIECE):
                    stored = _store(day, dict(piece))
                    outcome.stored += stored
                    outcome.unknown += len(piece) - stored
    if not outcome.stored:
        raise Unreadable(f"{outcome}.")
    audit(actor, "query counts imported", str(outcome))
    events.import_done.send(QueryWeek)
    return outcome


@contextmanager
def _summed(counts: Iterable[QueryCount]) -> Iterator[Iterator[tuple[date, Iterable[tuple[str, int]]]]]:
    """Gives each day with its names and their sums. A temporary database does that in bounded memory."""
    with closing(sqlite3.connect("")) as spool:
        try:
            spool.execute("CREATE TABLE counts (day INTEGER, name TEXT, queries INTEGER)")
            rows = ((each.day.toordinal(), each.name, each.queries) for each in counts)
            spool.executemany("INSERT INTO counts VALUES (?, ?, ?)", rows)
            spool.execute("CREATE INDEX by_day ON counts (day, name, queries)")
        except sqlite3.OperationalError as error:
            raise Unreadable(f"The folder for temporary files cannot take the counts: {error}.") from None
        days = spool.execute("SELECT DISTINCT day FROM counts ORDER BY day").fetchall()
        sums = "SELECT name, sum(queries) FROM counts WHERE day = ? GROUP BY name"
        yield ((date.fromordinal(day), spool.execute(sums, [day])) for (day,) in days)


@transaction.atomic
def _store(day: date, by_name: dict[str, int]) -> int:
    known = Domain.objects.filter(name__in=by_name).values_list("pk", "name")
    by_id = {pk: by_name[name] for pk, name in sorted(known)}
    week = week_of(day)
    rows = ((pk, week, queries) for pk, queries in by_id.items())
    bulk.upsert(QueryWeek, ["domain", "starts_at"], [WEEKDAYS[day.weekday()]], rows)
    events.queries_counted.send(QueryWeek, day=day, queries=by_id)
    return len(by_id)
