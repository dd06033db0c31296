"""Handing URLs out. The work grows with what is handed out, not with the number of queues."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from frontier.models.queues import NEVER
from frontier.queues import clock, line, sql
from frontier.queues.controls import is_active
from frontier.queues.entries import StoredUrl, is_own, name_fits, unpack_metadata

DEFAULT_SECONDS = 30
SLICE = 1000  # about this many URLs or queues to a transaction


def lease(
    crawl: str | None = None,
    key: str = "",
    *,
    own: bool = False,
    max_queues: int = 0,
    max_per_queue: int = 0,
    seconds: int = DEFAULT_SECONDS,
) -> list[StoredUrl]:
    """Lease due URLs until they are put as known, or for `seconds`. A maximum of 0 is no limit.

    Without `crawl`, they come from all outside crawls or, with `own`, from all of ours.
    """
    slices = lease_in_slices(crawl, key, own=own, max_queues=max_queues, max_per_queue=max_per_queue, seconds=seconds)
    return [url for urls in slices for url in urls]


def lease_in_slices(
    crawl: str | None, key: str, *, own: bool = False, max_queues: int, max_per_queue: int, seconds: int
) -> Iterator[list[StoredUrl]]:
    """As `lease`, in bounded memory. A slice is leased only when it is asked for."""
    if (crawl is not None and not name_fits(crawl)) or (key and not name_fits(key)):
        return
    own = own if crawl is None else is_own(crawl)
    lease_pass = _LeasePass(
        crawl=crawl,
        key=key,
        own=own,
        queues_wanted=max_queues or NEVER,
        per_queue=max_per_queue or NEVER,
        seconds=seconds,
        started=clock.now(),
    )
    while lease_pass.queues_wanted and (own or is_active()):
        queues = lease_pass.serve_next()
        if queues is None:
            return
        yield [url for urls in queues.values() for url in urls]
        for queue, urls in queues.items():
            if len(urls) == SLICE:
                yield from lease_pass.serve_rest(queue)


class _Queue(NamedTuple):
    id: int
    crawl: str
    key: str
    active: int
    served_at: int
    ready_at: int
    turn: int


@dataclass
class _LeasePass:
    """One walk along the line of queues."""

    crawl: str | None
    key: str
    own: bool
    queues_wanted: int
    per_queue: int
    seconds: int
    started: int
    position: tuple[int, int] = (-1, -1)
    examined: set[int] = field(default_factory=set)  # those that may come round again within this walk
    stride: int = 1

    def serve_next(self) -> dict[_Queue, list[StoredUrl]] | None:
        """Serve the next few queues in line. None at its end."""
        with sql.writing():
            if not (queues := self._lock_next()):
                return None
            now = clock.now()
            queues = [queue for queue in queues if queue.id not in self.examined]
            allowed = self._allowed(queues, now)
            reached: list[_Queue] = []
            chosen: list[_Queue] = []
            load = 0
            for queue in queues:
                reached.append(queue)
                if queue.id in allowed:
                    chosen.append(queue)
                    load += min(queue.active, self.per_queue)
                    if len(chosen) == self.queues_wanted or load >= SLICE:
                        self.position = (queue.ready_at, queue.turn)
                        break
            served = self._take(chosen, min(self.per_queue, SLICE), now)
            line.send_to_back([(queue.id, now if queue in served else queue.served_at) for queue in reached], now)
        if now <= self.started:
            self.examined.update(queue.id for queue in reached)
        self.queues_wanted -= len(served)
        if not served:  # get past a stretch of busy queues in few steps
            self.stride *= 4
        return served

    def serve_rest(self, queue: _Queue) -> Iterator[list[StoredUrl]]:
        """Lease the rest of a queue's share, beyond its first slice."""
        for given in range(SLICE, self.per_queue, SLICE):
            with sql.writing():
                if line.lock(queue.crawl, queue.key) != queue.id:
                    return
                urls = self._take([queue], min(self.per_queue - given, SLICE), self.started).get(queue, [])
            yield urls
            if len(urls) < SLICE:
                return

    def _lock_next(self) -> list[_Queue]:
        scope = "own = %(own)s" if self.crawl is None else "crawl = %(crawl)s"
        if self.key and self.crawl is not None:
            rest = "AND key = %(key)s FOR UPDATE"
        else:
            rest = "AND key = %(key)s " if self.key else ""
            rest += "AND turn > 0 ORDER BY ready_at, turn LIMIT %(count)s FOR UPDATE SKIP LOCKED"
        rows = sql.run(
            f"""SELECT {", ".join(_Queue._fields)} FROM frontier_queue
                WHERE {scope} AND (ready_at, turn) > (%(ready_at)s, %(turn)s) AND ready_at <= %(started)s {rest}""",
            own=self.own,
            crawl=self.crawl,
            key=self.key,
            ready_at=self.position[0],
            turn=self.position[1],
            started=self.started,
            count=min(self.queues_wanted * self.stride, SLICE // 4),
        )
        queues = [_Queue(*row) for row in rows]
        if queues:
            self.position = (queues[-1].ready_at, queues[-1].turn)
        return queues

    def _allowed(self, queues: Sequence[_Queue], now: int) -> set[int]:
        # A statement of its own: one that began before the locks were ours could miss another node's leases.
        rows = sql.run_over(
            [(queue.id,) for queue in queues],
            "id bigint",
            f"""SELECT q.id FROM frontier_queue q WHERE q.id {sql.among("SELECT id FROM given")}
                AND {line.allowed_from()} <= %(now)s AND (SELECT COUNT(*) {line.LIVE_LEASES}) < %(most)s""",
            now=now,
            most=self.per_queue,
        )
        return {queue for (queue,) in rows}

    def _take(self, queues: Sequence[_Queue], each: int, due_by: int) -> dict[_Queue, list[StoredUrl]]:
        first_due = """SELECT u.id FROM frontier_queuedurl u
            WHERE u.queue_id = given.id AND u.due > 0 AND u.due <= %(due_by)s AND u.leased_until <= %(due_by)s
            ORDER BY u.due, u.url LIMIT %(each)s"""
        if sql.on_postgresql():
            chosen = f"SELECT chosen.id FROM given, LATERAL ({first_due}) chosen"
        else:
            chosen = f"SELECT chosen.id FROM given CROSS JOIN frontier_queuedurl chosen ON chosen.id IN ({first_due})"
        rows = sql.run_over(
            [(queue.id,) for queue in queues],
            "id bigint",
            f"""UPDATE frontier_queuedurl SET leased_until = %(until)s WHERE id {sql.among(chosen)}
                RETURNING queue_id, due, url, created_at, metadata""",
            due_by=due_by,
            each=each,
            until=clock.now() + max(self.seconds, 1),
        )
        by_queue = defaultdict(list)
        for queue_id, *row in sorted(rows):
            by_queue[queue_id].append(row)
        return {
            queue: [
                StoredUrl(queue.crawl, queue.key, url, due, created_at, unpack_metadata(metadata))
                for due, url, created_at, metadata in by_queue[queue.id]
            ]
            for queue in queues
            if queue.id in by_queue
        }
