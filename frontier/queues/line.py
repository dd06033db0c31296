"""When a queue can next be served, as SQL over a row `q` of frontier_queue. It needs the parameter `now`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from frontier.models.queues import NEVER
from frontier.queues import clock, sql
from frontier.queues.entries import COMPLETED

# Our own crawls are paced by the gate, so without a delay of their own they need not even wait for the next second.
DELAY = """COALESCE(q.delay,
    CASE WHEN q.own THEN -1 ELSE COALESCE((SELECT default_delay FROM frontier_frontierstate), 1) END)"""

# `leased_until > 0` and `due > 0` are spelled out because they select the partial indexes.
LIVE_LEASES = "FROM frontier_queuedurl u WHERE u.queue_id = q.id AND u.leased_until > 0 AND u.leased_until > %(now)s"
NEXT_WORK = f"""LEAST(
    COALESCE((SELECT u.due FROM frontier_queuedurl u
              WHERE u.queue_id = q.id AND u.due > 0 AND u.leased_until <= %(now)s ORDER BY u.due LIMIT 1), {NEVER}),
    COALESCE((SELECT u.leased_until {LIVE_LEASES} ORDER BY u.leased_until LIMIT 1), {NEVER}))"""


def allowed_from(served_at: str = "q.served_at", completed: str = "q.completed") -> str:
    """Build the SQL for the first second that the queue's block, delay and limit allow."""
    return f"""CASE WHEN q.crawl_limit > 0 AND {completed} >= q.crawl_limit THEN {NEVER}
        ELSE GREATEST(q.blocked_until + 1, CASE WHEN {served_at} > 0 THEN {served_at} + {DELAY} + 1 ELSE 0 END) END"""


@dataclass(slots=True)
class CountChange:
    """What to add to one queue's counts of URLs."""

    active: int = 0
    completed: int = 0

    def add(self, due: int, amount: int) -> None:
        if due == COMPLETED:
            self.completed += amount
        else:
            self.active += amount


def settle(changes: Mapping[int, CountChange]) -> None:
    """Apply changes, by queue id, to the counts of locked queues, and work out when each is ready."""
    allowed = allowed_from(completed="q.completed + given.completed")
    sql.run_over(
        [(queue, change.active, change.completed) for queue, change in changes.items()],
        "id bigint, active bigint, completed bigint",
        f"""UPDATE frontier_queue AS q
            SET active = q.active + given.active, completed = q.completed + given.completed,
                ready_at = GREATEST(LEAST(q.ready_at, %(now)s), {allowed}, {NEXT_WORK})
            FROM given WHERE q.id = given.id AND q.id {sql.among("SELECT id FROM given")}""",
        now=clock.now(),
    )


def send_to_back(queues: Sequence[tuple[int, int]], now: int) -> None:
    """Move locked queues, each given as (id, when it was last served), to the back of the line."""
    first = clock.take_turns(len(queues))
    sql.run_over(
        [(queue, served_at, first + place) for place, (queue, served_at) in enumerate(queues)],
        "id bigint, served_at bigint, turn bigint",
        f"""UPDATE frontier_queue AS q
            SET served_at = given.served_at, turn = given.turn,
                ready_at = GREATEST(%(now)s, {allowed_from(served_at="given.served_at")}, {NEXT_WORK})
            FROM given WHERE q.id = given.id AND q.id {sql.among("SELECT id FROM given")}""",
        now=now,
    )


def lock(crawl: str, key: str) -> int | None:
    """Lock a queue and give its id, if it exists. Whoever locks several does so in the order of (crawl, key)."""
    found = sql.run(
        "SELECT id FROM frontier_queue WHERE crawl = %(crawl)s AND key = %(key)s FOR UPDATE", crawl=crawl, key=key
    )
    return found[0][0] if found else None
