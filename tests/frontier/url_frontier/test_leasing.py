"""GetURLs, and the calls that steer it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from frontier.protocol import urlfrontier_pb2 as wire
from tests.frontier.url_frontier.remote import OK, discovered, info, known, refused

A1, A2, A3, B1, B2, C1, C2 = (
    f"https://{name[0]}.test/{name[1]}" for name in ["a1", "a2", "a3", "b1", "b2", "c1", "c2"]
)


def test_zero_means_unlimited_and_a_lease_of_30_seconds(remote, clock):
    remote.put(A1, A2, B1)
    assert remote.get() == [A1, A2, B1]
    clock.now += 29
    assert (remote.get(), remote.stats()) == ([], (3, 3, 0, 2))
    clock.now += 1
    assert (remote.stats(), remote.get()) == ((3, 0, 0, 2), [A1, A2, B1])


def test_a_lease_lasts_as_long_as_was_asked(remote, clock):
    remote.put(A1)
    assert remote.get(delay_requestable=5) == [A1]
    clock.now += 4
    assert remote.get() == []
    clock.now += 1
    assert remote.get() == [A1]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, [A1, B1, C1]),
        ({"anyCrawlID": wire.AnyCrawlID()}, [A1, B1, C1]),
        ({"crawlID": "other"}, [C1]),
        ({"crawlID": ""}, [A1, B1]),
        ({"crawlID": "DEFAULT", "key": "b.test"}, [B1]),
        ({"key": "c.test"}, [C1]),
        ({"crawlID": "other", "key": "b.test"}, []),
        ({"crawlID": "unknown"}, []),
        ({"crawlID": "\0", "key": "\0"}, []),
    ],
)
def test_crawl_and_key_narrow_the_choice(remote, params, expected):
    remote.put(A1, B1, discovered(C1, crawl="other"))
    assert remote.get(**params) == expected


def test_the_answer_has_url_key_metadata_and_crawl(remote):
    remote.put(discovered(A1, key="k", depth=["1", "2"]))
    assert list(remote.GetURLs(wire.GetParams())) == [info(A1, "k", "DEFAULT", depth=["1", "2"])]


def test_due_urls_go_out_by_date_and_then_by_url(remote, clock):
    upper = "https://a.test/Z"
    remote.put(known(A1, clock.now), known(A1 + "a", 9), known(A2, 9), known(upper, 9), known(A3, 1))
    remote.put(known(A1 + "later", clock.now + 3))
    assert remote.get(max_urls_per_queue=3) == [A3, A1 + "a", A2]
    clock.now += 2
    assert remote.get() == [upper, A1]
    clock.now += 2
    assert remote.get() == [A1 + "later"]


@pytest.mark.parametrize(("delay", "wait"), [(None, 2), (0, 1), (7, 8)])
def test_a_queue_served_in_second_t_is_next_served_in_t_plus_delay_plus_1(remote, clock, delay, wait):
    remote.put(A1)
    if delay is not None:
        remote.SetDelay(wire.QueueDelayParams(key="a.test", delay_requestable=delay))
    assert remote.get() == [A1]
    remote.put(A2)
    clock.now += wait - 1
    assert remote.get() == remote.get(key="a.test", crawlID="DEFAULT") == []
    clock.now += 1
    assert remote.get() == [A2]


def test_last_served_moves_only_if_a_url_went_out(remote, clock):
    remote.put(A1, A2)
    remote.get(max_urls_per_queue=1)
    clock.now += 2
    assert remote.get(max_urls_per_queue=1) == []
    assert remote.get() == [A2]


def test_a_queue_with_enough_in_process_is_passed_over_but_leases_are_not_subtracted(remote, clock):
    remote.put(A1, A2, A3, A3 + "x")
    assert remote.get(max_urls_per_queue=1) == [A1]
    clock.now += 2
    remote.put(B1)
    assert remote.get(max_urls_per_queue=1, max_queues=1) == [B1]
    assert remote.get(max_urls_per_queue=2) == [A2, A3]


def test_the_default_delay_covers_all_crawls_and_yields_to_a_queues_own(remote, clock):
    remote.put(A1, A2, discovered(B1, crawl="x"), discovered(B2, crawl="x"), C1, C2)
    remote.SetDelay(wire.QueueDelayParams(key="c.test", delay_requestable=0))
    assert len(remote.get(max_urls_per_queue=1, delay_requestable=1)) == 3
    remote.SetDelay(wire.QueueDelayParams(delay_requestable=100, crawlID="ignored"))
    clock.now += 10
    assert remote.get() == [C1, C2]
    remote.SetDelay(wire.QueueDelayParams(delay_requestable=10))
    assert remote.get() == []
    clock.now += 1
    assert sorted(remote.get()) == [A1, A2, B1, B2]


def test_a_block_holds_through_its_second_and_is_replaced_or_lifted(remote, clock):
    remote.put(A1, B1)
    for key, time in ("a.test", 2**64 - 1), ("a.test", clock.now + 5), ("b.test", 2**64 - 1):
        remote.BlockQueueUntil(wire.BlockQueueParams(key=key, time=time))
    clock.now += 5
    remote.put(A2)
    assert remote.get() == []
    clock.now += 1
    assert remote.get() == [A1, A2]
    remote.BlockQueueUntil(wire.BlockQueueParams(key="b.test", time=0))
    assert remote.get() == [B1]


def test_a_delay_or_block_for_an_unknown_queue_is_forgotten(remote, clock):
    remote.SetDelay(wire.QueueDelayParams(key="a.test", delay_requestable=100))
    remote.BlockQueueUntil(wire.BlockQueueParams(key="a.test", time=clock.now + 100))
    assert remote.crawls() == []
    remote.put(A1)
    remote.BlockQueueUntil(wire.BlockQueueParams(time=clock.now + 100))
    assert remote.get(delay_requestable=1) == [A1]
    clock.now += 2
    assert remote.get() == [A1]


def test_a_limit_counts_completed_urls_only_and_0_removes_it(remote, clock):
    remote.put(A1, A2)
    remote.SetCrawlLimit(wire.CrawlLimitParams(key="a.test", limit=1))
    assert remote.get() == [A1, A2]
    assert remote.put(known(A1, 0)) + remote.put(A3) == [OK, OK]
    clock.now += 60
    assert remote.get() == []
    remote.SetCrawlLimit(wire.CrawlLimitParams(key="a.test", limit=0))
    assert remote.get() == [A2, A3]


def test_a_limit_needs_a_queue(remote):
    remote.put(A1)
    for key in "", "unknown":
        with refused("UNKNOWN"):
            remote.SetCrawlLimit(wire.CrawlLimitParams(key=key, limit=1))


def test_a_pause_stops_only_the_handing_out(remote):
    assert remote.GetActive(wire.Local()).state
    remote.SetActive(wire.Active(state=False, local=True))
    assert not remote.GetActive(wire.Local()).state
    assert (remote.put(A1), remote.get(), remote.urls()) == ([OK], [], [A1])
    remote.SetActive(wire.Active(state=True))
    assert remote.get() == [A1]


def test_the_queues_of_all_crawls_take_turns_starting_in_the_order_of_creation(remote, clock):
    remote.put(C1, discovered(A1, crawl="other"), B1)
    turns = []
    for _ in range(7):
        turns += remote.get(max_queues=1, delay_requestable=1)
        clock.now += 5
    assert turns == [C1, A1, B1, C1, A1, B1, C1]


def test_a_queue_that_is_passed_over_moves_to_the_back(remote, clock):
    remote.put(A1, A2)
    remote.get(max_urls_per_queue=1)
    clock.now += 2
    remote.put(B1, C1)
    assert remote.get(max_urls_per_queue=1, max_queues=1) == [B1]
    assert remote.get() == [C1, A2]


def test_only_queues_that_yield_count_towards_the_maximum(remote, clock):
    remote.put(known("https://done.test/", 0), known("https://later.test/", clock.now + 9), A1, B1, C1)
    assert remote.get(max_queues=2) == [A1, B1]


def test_one_call_gets_past_many_busy_queues_and_ends_after_one_turn(remote, clock):
    remote.put_batch(f"https://{host}.test/{path}" for host in range(600) for path in (1, 2))
    assert len(remote.get(max_urls_per_queue=1)) == 600
    clock.now += 2
    remote.put(A1)
    assert remote.get(max_urls_per_queue=1, max_queues=2) == [A1]


@pytest.mark.parametrize(("most", "expected"), [(0, 2500), (1000, 1000), (2100, 2100)])
def test_a_large_queue_goes_out_in_order_across_slices(remote, most, expected):
    urls = [f"https://a.test/{number:04}" for number in range(2500)]
    remote.put_batch([*urls, B1])
    assert remote.get(max_urls_per_queue=most) == [*urls[:expected], B1]


def test_callers_at_the_same_time_never_share_a_queue(remote):
    remote.put_batch(f"https://{host}.test/{path}" for host in range(100) for path in range(3))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: remote.get(max_queues=5, max_urls_per_queue=2), range(24)))
    leased = [url for answer in answers for url in answer] + remote.get(max_urls_per_queue=2)
    assert sorted(leased) == sorted(f"https://{host}.test/{path}" for host in range(100) for path in range(2))


def test_a_caller_may_abandon_the_stream(remote):
    remote.put(known(A1, 9), known(A2, 5))
    call = remote.GetURLs(wire.GetParams())
    assert next(call).url == A2
    call.cancel()
    assert remote.stats() == (2, 2, 0, 1)
