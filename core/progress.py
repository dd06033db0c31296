"""Progress on standard error: one changing line on a terminal, else a line now and then."""

import sys
import time
from collections import deque

_CLEAR_LINE = "\r\x1b[K"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    def __init__(self) -> None:
        self.started = self._shown = time.monotonic()
        self._live = sys.stderr.isatty()
        self._dirty = False
        self._samples = deque([(self.started, 0)], maxlen=600)
        self._said: set[str] = set()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def show(self, finished: int, total: int, under_way: int) -> None:
        now = time.monotonic()
        if now - self._shown < (0.5 if self._live else 10):
            return
        self._shown = now
        if not finished:  # the minutes until the first scans end say nothing about the rate
            self._samples.clear()
        self._samples.append((now, finished))
        since, before = self._samples[0]
        rate = (finished - before) / (now - since) if finished else 0
        line = f"{finished:,} of {total:,} done, {under_way:,} under way, {duration(self.elapsed)} so far"
        if rate:
            line += f", {rate:.3g} a second, about {duration((total - finished) / rate)} left"
        if self._live:
            print(f"{_CLEAR_LINE}{line}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
        self._dirty = self._live

    def say(self, message: str) -> None:
        """Prints a message, unless it has been printed before."""
        if message not in self._said:
            self._said.add(message)
            self.clear()
            print(message, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._dirty:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
            self._dirty = False
