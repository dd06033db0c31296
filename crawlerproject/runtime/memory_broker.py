"""The embedded broker: kombu's transport in memory, with a consumer that sleeps until a message comes."""

import threading
from typing import Any

from kombu.transport import memory

_message_came = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _message_came.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        """Delivers one message. Raises TimeoutError if none comes in time."""
        while True:
            _message_came.clear()  # before looking, so that a message that comes meanwhile is not slept through
            try:
                super().drain_events(connection, timeout=0)
                return
            except TimeoutError:
                if not _message_came.wait(timeout):
                    raise
