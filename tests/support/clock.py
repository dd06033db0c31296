"""Sets the clock of a test's processes wrong, all by the same amount."""

import os
import time

OFFSET = "TEST_CLOCK_OFFSET"  # seconds ahead


def follow_test_clock():
    if OFFSET in os.environ:
        import time_machine

        time_machine.travel(time.time() + float(os.environ[OFFSET])).start()
