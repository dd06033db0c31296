"""Putting URLs: a fixed number of statements, however many URLs and queues there are."""

from collections import defaultdict
from collections.abc import Sequence

from frontier.models.queues import NEVER
from frontier.queues import clock, line, sql
from frontier.queues.entries import (
    COMPLETED,
    Entry,
    default_key,
    is_own,
    name_fits,
    pack_metadata,
    resolve_crawl,
    url_fits,
)

Name = tuple[str, str]  # crawl and key
Discovered = dict[Name, dict[str, tuple[int, str]]]  # for each URL, its place among the entries and its metadata
Known = dict[Name, dict[str, tuple[int, str]]]  # for each URL, its date and its metadata


def put(entries: Sequence[Entry]) -> list[bool]:
    """Store the entries in one transaction, as if one after the other.

    Says of each whether it was stored: not so a discovered URL that is there already, or anything beyond the limits.
    """
    stored = [False] * len(entries)
    discovered: Discovered = {}  # holds every queue, in the order of first mention
    known: Known = {}
    for place, entry in enumerate(entries):
        url, due = entry.url, entry.due
        metadata = pack_metadata(entry.metadata) if entry.metadata and due != COMPLETED else ""
        if metadata is None or not url_fits(url):
            continue
        name = (resolve_crawl(entry.crawl), entry.key or default_key(url))
        if (urls := discovered.get(name)) is None:
            if not (name_fits(name[0]) and name_fits(name[1])):
                continue
            urls = discovered[name] = {}
        if due is not None:
            if due < 0:
                raise ValueError(f"a date cannot be negative: {due}")
            known.setdefault(name, {})[url] = (min(int(due), NEVER), metadata)
            stored[place] = True
        elif url not in urls and not (known and url in known.get(name, ())):
            urls[url] = (place, metadata)
    if not discovered:
        return stored

    with sql.writing():
        now = clock.now()
        ids = _open_queues(discovered, now)
        changes: dict[int, list[int]] = defaultdict(lambda: [0, 0])
        for queue, place, is_new in _insert(discovered, ids, now):
            if is_new:
                stored[place] = True
            else:
                changes[queue][0] -= 1
        _replace(known, ids, now, changes)
        line.settle([(queue, active, completed) for queue, (active, completed) in changes.items()])
    return stored


def _open_queues(discovered: Discovered, now: int) -> dict[Name, int]:
    """Create or lock the queues. It counts every discovered URL as new, so that new URLs need no second write."""
    first = clock.take_turns(len(discovered))
    rows = [
        (crawl, key, is_own(crawl), len(urls), first + place)
        for place, ((crawl, key), urls) in enumerate(discovered.items())
    ]
    rows.sort()  # one order of locking for all writers, so none deadlocks
    opened = sql.run_over(
        rows,
        "crawl text, key text, own boolean, active bigint, turn bigint",
        f"""INSERT INTO frontier_queue AS q (crawl, key, own, active, turn, ready_at)
            SELECT crawl, key, own, active, turn, %(now)s FROM given WHERE true
            ON CONFLICT (crawl, key) DO UPDATE SET active = q.active + excluded.active,
                ready_at = CASE WHEN q.ready_at <= %(now)s THEN q.ready_at
                           ELSE LEAST(q.ready_at, GREATEST(%(now)s, {line.allowed_from()})) END
            RETURNING crawl, key, id""",
        now=now,
    )
    return {(crawl, key): queue for crawl, key, queue in opened}


def _insert(discovered: Discovered, ids: dict[Name, int], now: int) -> list[tuple[int, int, bool]]:
    """For each discovered URL: its queue, its place among the entries, and whether it was new."""
    queues = [(queue, discovered[name]) for name, queue in ids.items()]
    rows = [(queue, url, metadata) for queue, urls in queues for url, (_, metadata) in urls.items()]
    inserted = sql.run_over(
        rows,
        "queue_id bigint, url text, metadata text",
        """INSERT INTO frontier_queuedurl (queue_id, url, metadata, due, created_at)
           SELECT queue_id, url, metadata, %(now)s, %(now)s FROM given WHERE true
           ON CONFLICT (queue_id, url) DO NOTHING RETURNING queue_id, url""",
        now=now,
    )
    new = None if len(inserted) == len(rows) else set(inserted)
    return [
        (queue, place, new is None or (queue, url) in new) for queue, urls in queues for url, (place, _) in urls.items()
    ]


def _replace(known: Known, ids: dict[Name, int], now: int, changes: dict[int, list[int]]) -> None:
    """Write the known URLs, and add to `changes` what that does to each queue's [active, completed]."""
    rows = [(ids[name], url, due, metadata) for name, urls in known.items() for url, (due, metadata) in urls.items()]
    before = sql.run_over(
        [row[:2] for row in rows],
        "queue_id bigint, url text",
        """SELECT queue_id,
               (SELECT due FROM frontier_queuedurl u WHERE u.queue_id = given.queue_id AND u.url = given.url)
           FROM given""",
    )
    for queue, due in before:
        if due is not None:
            changes[queue][due == COMPLETED] -= 1
    for queue, _, due, _ in rows:
        changes[queue][due == COMPLETED] += 1
    sql.run_over(
        rows,
        "queue_id bigint, url text, due bigint, metadata text",
        """INSERT INTO frontier_queuedurl (queue_id, url, due, metadata, created_at)
           SELECT queue_id, url, due, metadata, %(now)s FROM given WHERE true
           ON CONFLICT (queue_id, url)
           DO UPDATE SET due = excluded.due, metadata = excluded.metadata, leased_until = 0""",
        now=now,
    )
