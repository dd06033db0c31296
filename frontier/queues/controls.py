"""The pause, delays, blocks and limits. A function for one queue says whether that queue exists."""

from frontier.models.queues import NEVER, FrontierState, Queue
from frontier.queues import clock, line, sql
from frontier.queues.entries import name_fits


def is_active() -> bool:
    return all(active for (active,) in sql.run("SELECT active FROM frontier_frontierstate"))


def set_active(active: bool) -> None:
    """Pause or resume the leasing of all outside crawls. Our own go on."""
    with sql.writing():
        FrontierState.objects.update_or_create(pk=1, defaults={"active": active})


def set_default_delay(seconds: int) -> None:
    """Set the delay for the queues of outside crawls that have no delay of their own."""
    with sql.writing():
        state, _ = FrontierState.objects.select_for_update().get_or_create(pk=1)
        before = state.default_delay
        state.default_delay = seconds
        state.save()
        if seconds < before:  # a longer delay is noticed when a queue's turn comes
            waiting = sql.run(
                f"""SELECT id FROM frontier_queue
                    WHERE own = false AND ready_at > %(now)s AND ready_at < {NEVER} AND delay IS NULL
                    AND served_at >= %(since)s ORDER BY crawl, key FOR UPDATE""",
                now=clock.now(),
                since=clock.now() - before,
            )
            line.settle({queue: line.CountChange() for (queue,) in waiting})


def set_delay(crawl: str, key: str, seconds: int) -> bool:
    """Set a queue's delay. If it was served in second T, it is next served in T + seconds + 1."""
    return _change(crawl, key, delay=seconds)


def block_until(crawl: str, key: str, time: int) -> bool:
    """Hold the queue through that second. 0 unblocks it."""
    return _change(crawl, key, blocked_until=min(time, NEVER - 1))


def set_limit(crawl: str, key: str, limit: int) -> bool:
    """Stop serving the queue once it has this many completed URLs. 0 removes the limit."""
    return _change(crawl, key, crawl_limit=limit)


def _change(crawl: str, key: str, **fields: int) -> bool:
    if not (name_fits(crawl) and name_fits(key)):
        return False
    with sql.writing():
        if (queue := line.lock(crawl, key)) is None:
            return False
        Queue.objects.filter(pk=queue).update(**fields)
        line.settle({queue: line.CountChange()})
    return True
