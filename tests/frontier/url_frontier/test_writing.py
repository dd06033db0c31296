"""Identity, states, and the two writing streams."""

import asyncio
import random
import string
from queue import SimpleQueue

import pytest
from django.db import OperationalError

from frontier import queues
from frontier.protocol import MAX_MESSAGE_BYTES
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.service import puts
from tests.frontier.url_frontier.remote import FAIL, OK, SKIPPED, discovered, info, known, refused

A, B = "https://a.test/", "https://b.test/"


def test_a_blank_crawl_id_is_default_and_any_other_is_verbatim(remote):
    items = [discovered(A, crawl=crawl) for crawl in ("", " \t", "DEFAULT", "default", " x ")]
    assert remote.put(*items) == [OK, SKIPPED, SKIPPED, OK, OK]
    assert remote.crawls() == [" x ", "DEFAULT", "default"]
    assert remote.GetStats(wire.QueueWithinCrawlParams(crawlID=" ")).crawlID == "DEFAULT"


def test_a_url_is_identified_by_crawl_key_and_its_exact_text(remote):
    odd = ["https://a.test", "https://a.test/#", "https://a.test/%7e", 'https://a.test/ \\"{,}%s\n\U0001f600', "NULL"]
    assert remote.put(A, discovered(A, key="other"), discovered(A, crawl="c"), *odd) == [OK] * 8
    assert set(remote.urls()) == {A, *odd}
    assert remote.count() == 7


def test_the_default_key_is_the_text_before_the_first_delimiter(remote):
    keys = {
        "http://gac.icann.org?language_id=9": "gac.icann.org",
        "https://Case.Test:8443/x": "Case.Test",
        "bare.test/path": "bare.test",
        "ftp://amp.test&x": "amp.test",
        "x://first.test/?u=http://second.test/": "first.test",
        "no-delimiter": "no-delimiter",
    }
    remote.put(*keys)
    assert {url: remote.status(url).known.info.key for url in keys} == keys


def test_a_new_discovered_url_is_due_now_with_its_metadata(remote, clock):
    item = discovered(A, depth=["1", "é\0"], empty=[])
    item.creation_date = 5
    assert remote.put(item) == [OK]
    expected = known(A, clock.now, key="a.test", crawl="DEFAULT", depth=["1", "é\0"], empty=[])
    expected.creation_date = clock.now
    assert remote.status(A) == expected


def test_discovering_a_stored_url_changes_nothing(remote, clock):
    remote.put(discovered(A, depth=["1"]), known(B, 0))
    before = remote.status(A), remote.status(B)
    clock.now += 9
    assert remote.put(discovered(A, depth=["2"]), B) == [SKIPPED, SKIPPED]
    assert (remote.status(A), remote.status(B)) == before
    assert remote.stats() == (1, 0, 1, 2)


def test_a_known_url_replaces_date_and_metadata_and_keeps_its_creation_date(remote, clock):
    remote.put(discovered(A, old=["1"]))
    created, clock.now = clock.now, clock.now + 9
    assert remote.put(known(A, 77, new=["2"])) == [OK]
    assert remote.status(A).known == known(A, 77, key="a.test", crawl="DEFAULT", new=["2"]).known
    assert remote.status(A).creation_date == created


@pytest.mark.parametrize(("date", "stats"), [(5, (1, 0, 0, 1)), (0, (0, 0, 1, 1))])
def test_a_known_url_releases_its_lease(remote, clock, date, stats):
    remote.put(A)
    assert remote.get() == [A]
    remote.put(known(A, date))
    assert remote.stats() == stats
    clock.now += 2
    assert remote.get() == ([A] if date else [])


def test_a_completed_url_has_no_metadata_is_counted_once_and_can_be_revived(remote):
    assert remote.put(known(A, 0, depth=["1"])) + remote.put(known(A, 0)) == [OK, OK]
    assert remote.status(A).known == known(A, 0, key="a.test", crawl="DEFAULT").known
    assert (remote.get(), remote.stats()) == ([], (0, 0, 1, 1))
    remote.put(known(A, 1))
    assert (remote.stats(), remote.get()) == ((1, 0, 0, 1), [A])


def test_a_date_beyond_63_bits_is_the_far_future(remote):
    assert remote.put(known(A, 2**64 - 1)) == [OK]
    assert (remote.get(), remote.status(A).known.refetchable_from_date) == ([], 2**63 - 1)


def test_a_bad_item_is_skipped_and_the_stream_goes_on(remote):
    bad = [
        wire.URLItem(),
        discovered(""),
        discovered("https:///path"),
        discovered(A, key="k" * 256),
        discovered(A, key="\U0001f600" * 128),
        discovered(A, crawl="c" * 256),
        discovered(A + "é" * 1300),
        discovered(A + "x" * 5_000, key="k"),
        discovered(A + "\0"),
        discovered(A, key="\0"),
        discovered(A, big=["x" * 65_536]),
    ]
    assert remote.put(*bad, B) == [SKIPPED] * len(bad) + [OK]
    assert remote.queues(include_inactive=True) == ["b.test"]


def test_a_known_url_with_too_much_metadata_gets_its_date_and_loses_its_lease(remote, clock):
    remote.put(A)
    assert remote.get() == [A]
    later = clock.now + 86400
    fitting = {"depth": ["2"], "links": ["x" * 30_000]}
    assert remote.put(known(A, later, page=["x" * 5_000_000], headers=["é" * 20_000], **fitting)) == [OK]
    assert remote.status(A).known == known(A, later, key="a.test", crawl="DEFAULT", **fitting).known
    assert remote.stats() == (1, 0, 0, 1)
    clock.now = later - 1
    assert remote.get() == []


@pytest.mark.parametrize(("length", "kept"), [(65_517, {"a", "b"}), (65_518, {"a"})])
def test_metadata_is_cut_at_the_limit(remote, length, kept):
    remote.put(known(A, 5, a=[""], b=["x" * length], c=["x" * 70_000]))
    assert set(remote.status(A).known.info.metadata) == kept


def test_the_largest_allowed_item_is_stored(remote):
    noise = random.Random(0)  # so that PostgreSQL cannot compress it to fit
    url = "".join(noise.choices(string.ascii_letters, k=2600))
    key, crawl = ("".join(chr(noise.randrange(0x4E00, 0x9FFF)) for _ in range(255)) for _ in range(2))
    assert remote.put(discovered(url, key=key, crawl=crawl, big=["x" * 65_524])) == [OK]
    assert remote.get() == [url]


def test_a_message_that_does_not_decode_is_skipped(remote):
    item = wire.URLItem(ID="mine", discovered=discovered("https://XX.test/").discovered).SerializeToString()
    call = remote.channel.stream_stream("/urlfrontier.URLFrontier/PutURLs", None, wire.AckMessage.FromString)
    acks = call(iter([item.replace(b"XX", b"\xff\xff"), b"\xff", item]))
    assert [(ack.ID, ack.status) for ack in acks] == [("mine", SKIPPED), ("", SKIPPED), ("mine", OK)]

    batch = wire.DiscoveredBatch(ID="7", items=[info(A), info("https://XX.test/"), info(B)]).SerializeToString()
    call = remote.channel.stream_stream("/urlfrontier.URLFrontier/PutDiscovered", None, wire.BatchAck.FromString)
    assert list(call(iter([batch.replace(b"XX", b"\xff\xff")]))) == [wire.BatchAck(ID="7", statuses=[OK, SKIPPED, OK])]


def test_a_message_over_the_limit_is_refused(remote):
    with refused("RESOURCE_EXHAUSTED"):
        remote.status("x" * MAX_MESSAGE_BYTES)
    assert remote.put(A) == [OK]


def test_each_item_is_acknowledged_by_its_id_or_url_after_the_write(remote):
    outbox = SimpleQueue()
    acks = remote.PutURLs(iter(outbox.get, None))
    outbox.put(discovered(A))
    assert next(acks).ID == A
    assert queues.find_url("DEFAULT", A)
    outbox.put(wire.URLItem(ID="mine", known=known(B, 5).known))
    outbox.put(None)
    assert list(acks) == [wire.AckMessage(ID="mine", status=OK)]


def test_each_batch_gets_one_acknowledgement_with_its_statuses_in_order(remote):
    batches = [wire.DiscoveredBatch(ID="1", items=map(info, [B, "", A, B])), wire.DiscoveredBatch(ID="probe")]
    acks = [wire.BatchAck(ID="1", statuses=[OK, SKIPPED, OK, SKIPPED]), wire.BatchAck(ID="probe"), wire.BatchAck()]
    assert list(remote.PutDiscovered(iter([*batches, wire.DiscoveredBatch()]))) == acks


def test_a_stream_with_nothing_in_it_ends_well(remote):
    for call in remote.PutURLs(iter([])), remote.PutDiscovered(iter([])):
        assert (list(call), call.code().name) == ([], "OK")


def test_more_items_than_the_window_are_all_acknowledged(remote):
    assert remote.put(*(f"{A}{number % 1200}" for number in range(1500))) == [OK] * 1200 + [SKIPPED] * 300


@pytest.mark.parametrize(
    ("window", "size", "expected"), [(puts.UNACKED_ITEMS, 1, 1024), (puts.UNACKED_BATCHES, 1, 16), (16, 2**22, 2)]
)
def test_reading_stops_while_too_much_is_unacknowledged(window, size, expected):
    read = []

    async def messages():
        for number in range(5000):
            read.append(number)
            yield b"x" * size

    async def stalled():
        task = asyncio.create_task(puts.acknowledge(messages(), window, lambda _: asyncio.Event().wait(), None))
        for _ in range(20):
            await asyncio.sleep(0)
        task.cancel()

    asyncio.run(stalled())
    assert len(read) == expected


def test_a_storage_error_fails_the_item_and_it_can_be_sent_again(remote, monkeypatch):
    def broken(changes):
        raise OperationalError("disk full")

    outbox = SimpleQueue()
    acks = remote.PutURLs(iter(outbox.get, None))
    with monkeypatch.context() as patch:
        patch.setattr("frontier.queues.line.settle", broken)  # the last step, so the others must be undone
        outbox.put(discovered(A))
        assert next(acks).status == FAIL
    assert remote.stats() == (0, 0, 0, 0)
    outbox.put(discovered(A))
    outbox.put(None)
    assert [ack.status for ack in acks] == [OK]


def test_items_fail_during_shutdown(remote, frontier_node):
    frontier_node.stopping = True
    assert (remote.put(A), remote.put_batch([B]), remote.count()) == ([FAIL], [FAIL], 0)
