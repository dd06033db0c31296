"""Putting URLs: a few statements, however many URLs and queues there are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter

from frontier.models.queues import NEVER
from frontier.queues import clock, line, sql
from frontier.queues.entries import (
    COMPLETED,
    Entry,
    default_key,
    is_own,
    name_fits,
    pack_metadata,
    pack_what_fits,
    resolve_crawl,
    url_fits,
)

Changes = dict[int, line.CountChange]  # by queue id


class _Plan:
    """The entries, checked and reduced to one write for each URL. Queues are numbered in the order of first mention."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.stored = [False] * len(entries)
        self.numbers: dict[str, dict[str, int]] = {}  # by crawl and key
        self.queue_count = 0
        self.discovered: dict[tuple[int, str], tuple[int, str]] = {}  # (queue, URL): (place among entries, metadata)
        self.known: dict[tuple[int, str], tuple[int, str]] = {}  # (queue, URL): (date, metadata)
        crawl: str | None = None
        keys: dict[str, int] | None = None
        for place, entry in enumerate(entries):
            if entry.crawl != crawl:
                crawl = entry.crawl
                name = resolve_crawl(crawl)
                keys = self.numbers.setdefault(name, {}) if name_fits(name) else None
            url, due = entry.url, entry.due
            metadata = pack_metadata(entry.metadata) if entry.metadata and due != COMPLETED else ""
            if metadata is None and due is not None:  # skipped, it would stay due and be served again for ever
                metadata = pack_what_fits(entry.metadata or {})
            if keys is None or metadata is None or not url_fits(url):
                continue
            key = entry.key or default_key(url)
            if (queue := keys.get(key)) is None:
                if not name_fits(key):
                    continue
                queue = keys[key] = self.queue_count
                self.queue_count += 1
            identity = (queue, url)
            if due is None:
                if identity in self.discovered or (self.known and identity in self.known):
                    continue
                self.discovered[identity] = (place, metadata)
            elif due < 0:
                raise ValueError(f"a date cannot be negative: {due}")
            else:
                self.known[identity] = (min(int(due), NEVER), metadata)
            self.stored[place] = True


def put(entries: Sequence[Entry]) -> list[bool]:
    """Store the entries in one transaction, as if one after the other.

    Says of each whether it was stored: not so a discovered URL that is there already, or anything beyond the limits.
    A known URL with too much metadata is stored with as much as fits.
    """
    plan = _Plan(entries)
    if plan.queue_count:
        with sql.writing():
            now = clock.now()
            ids = _open_queues(plan, now)
            changes: Changes = defaultdict(line.CountChange)
            _insert(plan, ids, now, changes)
            _replace(plan, ids, now, changes)
            line.settle(changes)
    return plan.stored


def _open_queues(plan: _Plan, now: int) -> list[int]:
    """Create or lock the queues, and return their ids by number.

    It counts every discovered URL as new, so that new URLs need no second write.
    """
    first = clock.take_turns(plan.queue_count)
    counts = Counter([queue for queue, _ in plan.discovered])
    ids = [0] * plan.queue_count
    for crawl, keys in sorted(plan.numbers.items()):  # one order of locking for all writers, so none deadlocks
        opened = sql.run_over(
            [(key, counts.get(keys[key], 0), keys[key]) for key in sorted(keys)],
            "key text, active bigint, number bigint",
            """INSERT INTO frontier_queue AS q (crawl, key, own, active, turn, ready_at)
               SELECT %(crawl)s, key, %(own)s, active, %(first)s + number, %(now)s FROM given WHERE true
               ON CONFLICT (crawl, key) DO UPDATE SET active = q.active + excluded.active
               RETURNING key, id, ready_at""",
            crawl=crawl,
            own=is_own(crawl),
            first=first,
            now=now,
        )
        for key, queue, _ in opened:
            ids[keys[key]] = queue
        sql.run_over(
            [(queue,) for key, queue, ready_at in opened if ready_at > now and keys[key] in counts],
            "id bigint",
            f"""UPDATE frontier_queue AS q SET ready_at = GREATEST(%(now)s, {line.allowed_from()})
                WHERE q.id {sql.among("SELECT id FROM given")} AND q.ready_at > {line.allowed_from()}""",
            now=now,
        )
    return ids


def _insert(plan: _Plan, ids: list[int], now: int, changes: Changes) -> None:
    rows = [(ids[queue], url, metadata) for (queue, url), (_, metadata) in plan.discovered.items()]
    rows.sort(key=itemgetter(0))  # neighbours in the indexes
    inserted = sql.run_over(
        rows,
        "queue_id bigint, url text, metadata text",
        """INSERT INTO frontier_queuedurl (queue_id, url, metadata, due, created_at)
           SELECT queue_id, url, metadata, %(now)s, %(now)s FROM given WHERE true
           ON CONFLICT (queue_id, url) DO NOTHING RETURNING queue_id, url""",
        now=now,
    )
    if len(inserted) < len(plan.discovered):
        new = set(inserted)
        for (queue, url), (place, _) in plan.discovered.items():
            if (ids[queue], url) not in new:
                plan.stored[place] = False
                changes[ids[queue]].active -= 1


def _replace(plan: _Plan, ids: list[int], now: int, changes: Changes) -> None:
    rows = [(ids[queue], url, due, metadata) for (queue, url), (due, metadata) in plan.known.items()]
    before = sql.run_over(
        [row[:2] for row in rows],
        "queue_id bigint, url text",
        """SELECT queue_id,
               (SELECT due FROM frontier_queuedurl u WHERE u.queue_id = given.queue_id AND u.url = given.url)
           FROM given""",
    )
    for queue, due in before:
        if due is not None:
            changes[queue].add(due, -1)
    for queue, _, due, _ in rows:
        changes[queue].add(due, 1)
    sql.run_over(
        rows,
        "queue_id bigint, url text, due bigint, metadata text",
        """INSERT INTO frontier_queuedurl (queue_id, url, due, metadata, created_at)
           SELECT queue_id, url, due, metadata, %(now)s FROM given WHERE true
           ON CONFLICT (queue_id, url)
           DO UPDATE SET due = excluded.due, metadata = excluded.metadata, leased_until = 0""",
        now=now,
    )
