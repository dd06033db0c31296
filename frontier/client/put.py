"""`put-urls`: the main thread reads the file and deals it out to senders, each with its own connection and window."""

import sys
import threading
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any

import grpc

from frontier.client import Failure
from frontier.client.connection import FrontierStub, connect, describe
from frontier.client.files import MAX_ITEM_BYTES, UnreadableInput, open_input, read_items
from frontier.protocol import urlfrontier_pb2 as wire

PROBE_SECONDS = 10
PROGRESS_SECONDS = 30
BATCH_BYTES = MAX_ITEM_BYTES // 4
Message = wire.URLItem | wire.DiscoveredBatch


class Sender:
    """Sends URLs over one connection, at most `window` of them ahead of their acknowledgements."""

    def __init__(self, connection: FrontierStub, window: int, batches: bool) -> None:
        self.window = window
        self.sent = self.acked = 0
        self.statuses: Counter[int] = Counter()
        self.error = ""
        self._changed = threading.Condition()
        self._finishing = False
        self._items: SimpleQueue[Message | None] = SimpleQueue()
        self._batches: SimpleQueue[Message | None] = SimpleQueue()
        calls = [connection.PutURLs(iter(self._items.get, None))]
        if batches:
            calls.append(connection.PutDiscovered(iter(self._batches.get, None)))
        self._listeners = [threading.Thread(target=self._listen, args=[call], daemon=True) for call in calls]
        for listener in self._listeners:
            listener.start()

    def send(self, message: Message) -> bool:
        """Waits for room in the window. False when the connection has failed."""
        if isinstance(message, wire.URLItem):
            outbox = self._items
            count = 1
        else:
            outbox = self._batches
            count = len(message.items)
        with self._changed:
            # A batch that is larger than the window goes alone.
            while not self.error and self.sent > self.acked and self.sent - self.acked + count > self.window:
                self._changed.wait()
            if self.error:
                return False
            self.sent += count
        outbox.put(message)
        return True

    def finish(self) -> None:
        self._finishing = True
        self._items.put(None)
        self._batches.put(None)
        for listener in self._listeners:
            listener.join()
        if self.acked < self.sent:
            self.error = self.error or "the server ended the stream early"

    def _listen(self, acks: Iterable[Any]) -> None:
        try:
            for ack in acks:
                statuses = ack.statuses[:] if isinstance(ack, wire.BatchAck) else [ack.status]
                with self._changed:
                    self.statuses.update(statuses)
                    self.acked += len(statuses)
                    self._changed.notify()
            problem = "" if self._finishing else "the server ended the stream early"
        except grpc.RpcError as error:
            problem = describe(error)
        with self._changed:
            self.error = self.error or problem
            self._changed.notify()


def put_urls(frontier: FrontierStub, options: Namespace) -> None:
    problems = []
    with ExitStack() as stack:
        file = stack.enter_context(open_input(options.file))
        batch = options.batch
        if batch and not _takes_batches(frontier):
            print("Server does not support PutDiscovered - sending the URLs individually", file=sys.stderr)
            batch = 0
        connections = [frontier, *(stack.enter_context(connect(options)) for _ in range(options.threads - 1))]
        started = time.monotonic()
        senders = [Sender(connection, max(options.in_flight, 1), batch > 0) for connection in connections]
        done = threading.Event()
        stack.callback(done.set)
        threading.Thread(target=_show_progress, args=[senders, done], daemon=True).start()
        source = _ItemsUntilError(read_items(file, _report_bad_line))
        for turn, message in enumerate(_messages(source, options.crawl_id, batch)):
            if not senders[turn % len(senders)].send(message):
                break
        for sender in senders:
            sender.finish()
        seconds = time.monotonic() - started

    sent, acked = sum(sender.sent for sender in senders), sum(sender.acked for sender in senders)
    statuses = sum((sender.statuses for sender in senders), Counter[int]())
    print(f"Sent: {sent}\nAcked: {acked}")
    print(f"OK: {statuses[wire.AckMessage.OK]}\nSkipped: {statuses[wire.AckMessage.SKIPPED]}")
    print(f"Failed: {statuses[wire.AckMessage.FAIL]}")
    print(f"Total time: {seconds * 1000:.0f} msec\nAverage OPS: {acked / seconds:.2f}")
    if source.problem:
        problems.append(f"Error while reading {options.file}: {source.problem}")
    if errors := [sender.error for sender in senders if sender.error]:
        problems.append(f"Error while sending the URLs: {errors[0]}")
        problems.append(
            f"The connection to the Frontier failed, {sent - acked} URLs out of {sent} sent were not confirmed"
        )
    if problems:
        raise Failure("\n".join(problems))


class _ItemsUntilError:
    """Ends quietly where the file stops being readable, so that what came before is still sent."""

    def __init__(self, items: Iterator[str | wire.URLItem]) -> None:
        self.items = items
        self.problem = ""

    def __iter__(self) -> Iterator[str | wire.URLItem]:
        try:
            yield from self.items
        except UnreadableInput as error:
            self.problem = str(error)


def _report_bad_line(number: int, reason: str) -> None:
    print(f"Invalid input line {number}\n  {reason}", file=sys.stderr)


def _takes_batches(frontier: FrontierStub) -> bool:
    try:
        return bool(list(frontier.PutDiscovered(iter([wire.DiscoveredBatch(ID="probe")]), timeout=PROBE_SECONDS)))
    except grpc.RpcError:
        return False


def _messages(items: Iterable[str | wire.URLItem], crawl: str, batch_size: int) -> Iterator[Message]:
    batches = 1
    size = 0
    batch = wire.DiscoveredBatch(ID="1")
    infos = batch.items
    for item in items:
        if isinstance(item, str):
            weight = 4 * (len(item) + len(crawl))
            if batch_size and weight < BATCH_BYTES:
                infos.add(url=item, crawlID=crawl)
            else:
                info = wire.URLInfo(url=item, crawlID=crawl)
                yield wire.URLItem(ID=f"{crawl}_{item}", discovered=wire.DiscoveredURLItem(info=info))
                continue
        elif batch_size and item.HasField("discovered") and (weight := item.ByteSize()) < BATCH_BYTES:
            infos.append(item.discovered.info)
        else:
            yield item
            continue
        size += weight + 8
        if len(infos) == batch_size or size > 2 * BATCH_BYTES:
            yield batch
            batches += 1
            size = 0
            batch = wire.DiscoveredBatch(ID=str(batches))
            infos = batch.items
    if infos:
        yield batch


def _show_progress(senders: list[Sender], done: threading.Event) -> None:
    before = 0
    while not done.wait(PROGRESS_SECONDS):
        acked = sum(sender.acked for sender in senders)
        rate = (acked - before) / PROGRESS_SECONDS
        print(f"Acked: {acked} - OPS over the last {PROGRESS_SECONDS} sec: {rate:.2f}", flush=True)
        before = acked
