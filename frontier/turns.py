"""What the gate and its users tell each other. Plain Python, so that the probes can import it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Turn:
    """The gate's answer about one site."""

    granted: bool
    wait: float = 0  # when not granted: seconds until it is worth asking again
    crawl_delay: float | None = None  # what the site's robots.txt asked for, as last seen


@dataclass(frozen=True, slots=True)
class Visit:
    """What the holder of a site did with it."""

    ended_at: float | None = None  # time.monotonic() at the end of its last request; None if it made none
    crawl_delay: float | None = None
