"""Counts how long a scan has waited for sites' delays."""

import msgspec


class Budget(msgspec.Struct, array_like=True):
    """A wait for a worker, or for a turn at a busy address, is ours and does not count. Times are Unix seconds."""

    spent: float = 0
    waiting_since: float = 0
    waiting_until: float = 0

    def settle(self, now: float) -> None:
        """Counts what has passed of the current wait, and ends it."""
        self.spent += max(0.0, min(now, self.waiting_until) - self.waiting_since)
        self.waiting_since = self.waiting_until = now

    def wait(self, now: float, seconds: float) -> None:
        self.settle(now)
        self.waiting_until = now + seconds
