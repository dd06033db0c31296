"""The part of a cluster's worker that takes messages from Redis."""

from collections.abc import Collection
from typing import Any

from celery import bootsteps
from celery.worker import consumer

_RUNNING = bootsteps.RUN  # type: ignore[attr-defined]


class Consumer(consumer.Consumer):
    """Connects again after any error. Celery's own ends the worker, unless it knows the error as a lost connection.

    A restart of Redis can also show as another error, such as from a message whose channel has been closed. The
    database holds the work, so nothing is lost with a connection.
    """

    task_consumer: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.connection_errors = (Exception,)

    def call_soon_ack(self, settle: Any, *arguments: Any) -> Any:
        """Has the consumer's thread call a message's method that acknowledges or rejects it."""
        return self.call_soon(self._settle, settle, *arguments)

    def _settle(self, settle: Any, *arguments: Any) -> None:
        settle(*arguments)  # which only logs a failure
        message = settle.__self__
        is_current = self.task_consumer and message.channel is self.task_consumer.channel
        if is_current and not message.acknowledged:
            raise ConnectionError("a message that was not acknowledged would hold its slot for good")

    def listen_only_to(self, allowed: Collection[str], queues: Collection[str]) -> None:
        """Takes or leaves each of the queues. Call it on the consumer's thread, and again: a call can be lost."""
        if self.blueprint.state != _RUNNING:  # it has left them all, to shut down
            return
        for queue in queues:
            is_listening = self.task_consumer.consuming_from(queue)
            if queue in allowed and not is_listening:
                self.add_task_queue(queue)
            elif queue not in allowed and is_listening:
                self.cancel_task_queue(queue)
