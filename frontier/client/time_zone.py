"""Gives the client the user's time zone back."""

import os
import time
from contextlib import suppress
from pathlib import Path


def restore_time_zone() -> None:
    """Sets TZ to what the process started with. Django has overwritten it with UTC."""
    os.environ.pop("TZ", None)
    with suppress(OSError):  # without /proc, the system's zone has to do
        for variable in Path("/proc/self/environ").read_bytes().split(b"\0"):
            if variable.startswith(b"TZ="):
                os.environb[b"TZ"] = variable[3:]
    time.tzset()
