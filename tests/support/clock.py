"""Sets the clock of a test's processes wrong, all by the same amount."""

import os
import threading
import time
from pathlib import Path

OFFSET = "TEST_CLOCK_OFFSET"  # seconds ahead
PUT_RIGHT = "TEST_CLOCK_PUT_RIGHT"  # a path; once it exists, the running process gets the right time


def follow_test_clock():
    if OFFSET in os.environ:
        import time_machine

        offset = float(os.environ[OFFSET])
        traveller = time_machine.travel(time.time() + offset).start()
        if PUT_RIGHT in os.environ:

            def watch():
                threading.Thread(target=_put_right, args=[traveller, offset], daemon=True).start()

            watch()
            os.register_at_fork(after_in_child=watch)  # a worker forks another for its express queues


def _put_right(traveller, offset):
    while not Path(os.environ[PUT_RIGHT]).exists():
        time.sleep(0.05)
    traveller.shift(-offset)
