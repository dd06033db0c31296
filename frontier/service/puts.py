"""The two writing streams. Whatever arrives while one transaction runs goes into the next one together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from django.db import Error, connection
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from frontier import queues
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.queues import Entry
from frontier.service.database import first_line

logger = logging.getLogger(__name__)

OK, SKIPPED, FAIL = wire.AckMessage.OK, wire.AckMessage.SKIPPED, wire.AckMessage.FAIL
Status = wire.AckMessage.Status
Store = Callable[[Sequence[Entry | None]], list[Status]]

UNACKED_ITEMS = 1024
UNACKED_BATCHES = 16
UNACKED_BYTES = 8 * 2**20
TRANSACTION = 10_000


async def acknowledge(
    messages: AsyncIterator[bytes],
    window: int,
    answer: Callable[[list[bytes]], Awaitable[list[bytes]]],
    send: Callable[[bytes], Awaitable[None]],
) -> None:
    """Answer every message, reading at most `window` ahead of the acknowledgements."""
    unacked: list[bytes] = []
    size = 0
    arrived, answered = asyncio.Event(), asyncio.Event()

    async def read() -> None:
        nonlocal size
        async for message in messages:
            unacked.append(message)
            size += len(message)
            arrived.set()
            while len(unacked) >= window or size >= UNACKED_BYTES:
                answered.clear()
                await answered.wait()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: arrived.set())
    try:
        while unacked or not reader.done():
            if not unacked:
                arrived.clear()
                await arrived.wait()
                continue
            group = unacked[: window // 2]  # the other half fills meanwhile
            for ack in await answer(group):
                await send(ack)
            del unacked[: len(group)]
            size -= sum(map(len, group))
            answered.set()
        reader.result()
    finally:
        reader.cancel()


def answer_items(messages: list[bytes], store: Store) -> list[bytes]:
    names, entries = zip(*map(_read_item, messages), strict=True)
    acks = (wire.AckMessage(ID=name, status=status) for name, status in zip(names, store(entries), strict=True))
    return [ack.SerializeToString() for ack in acks]


def answer_batches(messages: list[bytes], store: Store) -> list[bytes]:
    batches = [_read_batch(message) for message in messages]
    statuses = store([entry for _, entries in batches for entry in entries])
    acks, start = [], 0
    for name, entries in batches:
        acks.append(wire.BatchAck(ID=name, statuses=statuses[start : start + len(entries)]).SerializeToString())
        start += len(entries)
    return acks


def store(entries: Sequence[Entry | None]) -> list[Status]:
    """Store the entries, and give each one's status. None stands for an item that was refused on reading."""
    statuses: list[Status] = []
    for start in range(0, len(entries), TRANSACTION):
        part = entries[start : start + TRANSACTION]
        try:
            stored = iter(queues.put([entry for entry in part if entry is not None]))
        except Error as error:
            logger.error("%d URLs were not stored: %r", len(part), first_line(error))
            connection.close()
            statuses += fail(part)
        else:
            statuses += [OK if entry is not None and next(stored) else SKIPPED for entry in part]
    return statuses


def fail(entries: Sequence[Entry | None]) -> list[Status]:
    return [SKIPPED if entry is None else FAIL for entry in entries]


def _entry(info: wire.URLInfo, due: int | None = None) -> Entry | None:
    crawl, metadata = info.crawlID, info.metadata
    if queues.is_own(crawl):
        return None
    values = {name: metadata[name].values[:] for name in metadata} if metadata else None
    return Entry(info.url, info.key, crawl, values, due)


def _read_item(message: bytes) -> tuple[str, Entry | None]:
    try:
        item = wire.URLItem.FromString(message)
    except DecodeError:
        return _salvage_text(message, wire.URLItem.ID_FIELD_NUMBER), None
    if item.HasField("known"):
        return item.ID or item.known.info.url, _entry(item.known.info, item.known.refetchable_from_date)
    return item.ID or item.discovered.info.url, _entry(item.discovered.info)


def _read_batch(message: bytes) -> tuple[str, list[Entry | None]]:
    try:
        batch = wire.DiscoveredBatch.FromString(message)
    except DecodeError:  # such as text that is not UTF-8; the other items may be good
        items = _salvage(message, wire.DiscoveredBatch.ITEMS_FIELD_NUMBER)
        return _salvage_text(message, wire.DiscoveredBatch.ID_FIELD_NUMBER), [_read_info(item) for item in items]
    return batch.ID, [_entry(info) for info in batch.items]


def _read_info(message: bytes) -> Entry | None:
    try:
        return _entry(wire.URLInfo.FromString(message))
    except DecodeError:
        return None


def _salvage(message: bytes, number: int) -> list[bytes]:
    """Read the raw values of one field of a message that does not decode as a whole."""
    try:
        fields: Any = UnknownFieldSet(wire.Empty.FromString(message))
    except DecodeError:
        return []
    return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]


def _salvage_text(message: bytes, number: int) -> str:
    return b"".join(_salvage(message, number)[-1:]).decode(errors="replace")
