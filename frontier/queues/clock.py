import threading
import time

_lock = threading.Lock()
_next_turn = 0


def now() -> int:
    return int(time.time())


def take_turns(count: int) -> int:
    """Reserves `count` places at the back of the line, and gives the first. They follow the clock on every node."""
    global _next_turn
    with _lock:
        first = max(_next_turn, time.time_ns())
        _next_turn = first + count
    return first
