import threading
import time

_lock = threading.Lock()
_next_turn = 0


def now() -> int:
    return int(time.time())


def take_turns(count: int) -> int:
    """The first of `count` places at the back of the line. They follow the clock, so nodes need not agree on them."""
    global _next_turn
    with _lock:
        first = max(_next_turn, time.time_ns())
        _next_turn = first + count
    return first
