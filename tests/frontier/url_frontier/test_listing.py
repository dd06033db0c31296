"""The calls that read and delete."""

import logging

import pytest

from frontier.protocol import generate
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.queues import nodes
from tests.frontier.url_frontier.remote import OK, discovered, known, refused

A1, A2, A3, B1, C1 = (f"https://{name[0]}.test/{name[1]}" for name in ["a1", "a2", "a3", "b1", "c1"])
DAY = 86400


def test_the_generated_code_is_current(tmp_path):
    generate.generate(tmp_path)
    fresh = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.py*")}
    assert len(fresh) == 2
    assert fresh == {path: (generate.ROOT / path).read_text() for path in fresh}, "run frontier.protocol.generate"


def test_all_19_calls_are_served(frontier_node):
    names = wire.DESCRIPTOR.services_by_name["URLFrontier"].methods_by_name
    assert (len(names), set(names)) == (19, set(frontier_node._handlers()))


def test_a_node_lists_itself_and_those_that_reported_in_lately(remote, frontier_node, clock):
    own = f"localhost:{frontier_node.port}"
    assert remote.ListNodes(wire.Empty()).values == [own]
    nodes.heartbeat("other:7071")
    assert remote.ListNodes(wire.Empty()).values == [own, "other:7071"]
    clock.now += nodes.SILENT_SECONDS
    assert remote.ListNodes(wire.Empty()).values == [own]


def test_a_crawl_exists_for_as_long_as_it_has_a_queue(remote):
    assert remote.crawls() == []
    remote.put(known(A1, 0, crawl="x"), discovered(B1, crawl="x"))
    remote.PurgeURLs(wire.PurgeUrlParams(crawlID="x"))
    assert (remote.crawls(), remote.stats(crawlID="x")) == (["x"], (0, 0, 0, 2))
    for key in "a.test", "b.test":
        remote.DeleteQueue(wire.QueueWithinCrawlParams(crawlID="x", key=key))
    assert remote.crawls() == []


def test_blocked_queues_and_those_with_no_active_url_are_listed_on_request(remote, clock):
    remote.put(known(A1, 0), known(B1, clock.now + 99), C1, discovered(A1, crawl="other"))
    remote.BlockQueueUntil(wire.BlockQueueParams(key="c.test", time=clock.now))
    assert remote.queues() == ["b.test"]
    assert remote.queues(include_inactive=True) == ["a.test", "b.test", "c.test"]
    clock.now += 1
    assert remote.ListQueues(wire.Pagination(start=1)) == wire.QueueList(
        values=["c.test"], start=1, size=1, crawlID="DEFAULT"
    )


def test_pages_of_queues_hold_100_and_do_not_follow_the_rotation(remote):
    remote.put_batch(f"https://{number}.test/" for number in range(130))
    first = remote.queues()
    remote.get(max_queues=7)
    assert (len(first), remote.queues()) == (100, first)
    assert len({*first, *remote.queues(start=100)}) == 130
    assert remote.queues(start=130) == []
    assert len(remote.queues(size=2**32 - 1)) == 130


@pytest.mark.parametrize("few_queues", [1, 1000])  # leases are counted in another way for a crawl of many queues
def test_stats_of_a_crawl_a_queue_and_the_unknown(remote, monkeypatch, few_queues):
    monkeypatch.setattr("frontier.queues.reading.SLICE", few_queues)
    remote.put(A1, A2, known(A3, 0), known(B1, 0), discovered(C1, crawl="other"))
    remote.get(max_urls_per_queue=1)
    counts = {"completed": 2, "active_queues": 1}
    expected = wire.Stats(size=2, inProcess=1, counts=counts, numberOfQueues=2, crawlID="DEFAULT")
    for local in False, True:
        assert remote.GetStats(wire.QueueWithinCrawlParams(local=local)) == expected
    assert (remote.stats(key="a.test"), remote.stats(key="b.test")) == ((2, 1, 1, 1), (0, 0, 1, 1))
    for params in {"key": "unknown"}, {"crawlID": "unknown"}, {"key": "\0"}:
        stats = remote.GetStats(wire.QueueWithinCrawlParams(**params))
        assert (remote.stats(**params), dict(stats.counts)) == ((0, 0, 0, 0), {"completed": 0, "active_queues": 0})


def test_deleting_a_queue_counts_all_its_urls_and_drops_its_settings(remote, clock):
    remote.put(A1, known(A2, 0), B1)
    remote.BlockQueueUntil(wire.BlockQueueParams(key="a.test", time=clock.now + 99))
    deleted = [remote.DeleteQueue(wire.QueueWithinCrawlParams(key=key)).value for key in ("", "unknown", "a.test")]
    assert (deleted, remote.queues(include_inactive=True)) == ([0, 0, 2], ["b.test"])
    assert (remote.put(A2), remote.get()) == ([OK], [B1, A2])


def test_deleting_a_crawl_leaves_the_others(remote, monkeypatch):
    monkeypatch.setattr("frontier.queues.deleting.SLICE", 2)
    monkeypatch.setattr("frontier.queues.deleting.QUEUE_SLICE", 2)
    remote.put(A1, known(A2, 0), A3, B1, C1, discovered(A1, crawl="other"))
    assert [remote.DeleteCrawl(wire.DeleteCrawlMessage(value=crawl)).value for crawl in ("unknown", "")] == [0, 5]
    assert (remote.crawls(), remote.urls(crawlID="other")) == (["other"], [A1])


def test_the_status_of_a_url_needs_its_key(remote):
    remote.put(discovered(A1, key="custom"))
    assert remote.status(A1, key="custom").known.info.url == A1
    for url, params in (A1, {}), (A1, {"key": "custom", "crawlID": "other"}), (A1 + "\0", {}):
        with refused("NOT_FOUND"):
            remote.status(url, **params)
    with refused("INVALID_ARGUMENT"):
        remote.status("https:///x")


def test_urls_are_listed_queue_by_queue_in_byte_order(remote):
    paths = ["Z", "_", "a", "é", "\uff21", "\U0001f600"]
    urls = [f"https://{host}.test/{path}" for host in "ab" for path in paths]
    remote.put(*(known(url, place % 2, depth=["1"]) for place, url in enumerate(reversed(urls))))
    assert list(remote.ListURLs(wire.ListUrlParams())) == [remote.status(url) for url in urls]
    assert (remote.urls(key="b.test"), remote.urls(key="unknown")) == (urls[6:], [])
    assert (remote.count(), remote.count(key="b.test"), remote.count(key="unknown")) == (12, 6, 0)


def test_pages_of_urls_fit_together_across_small_and_large_queues(remote, monkeypatch):
    monkeypatch.setattr("frontier.queues.reading.SLICE", 4)
    sizes = [1, 2, 9, 1, 4, 3, 8, 90]
    urls = [f"https://{host}.test/{path:02}" for host, size in enumerate(sizes) for path in range(size)]
    remote.put_batch(reversed(urls))
    assert (remote.urls(), remote.urls(size=2**32 - 1)) == (urls[:100], urls)
    for start in [*range(30), 117, 118, 119]:
        assert remote.urls(start=start, size=6) == urls[start : start + 6]


def test_a_filter_is_a_plain_substring(remote):
    urls = [f"https://a.test/{path}" for path in ["100%", "Shop", "a_b", "axb", "shop", "Été"]]
    remote.put(*urls)
    for params, expected in [
        ({"filter": "shop"}, [urls[4]]),
        ({"filter": "SHOP", "ignoreCase": True}, [urls[1], urls[4]]),
        ({"filter": "éTÉ", "ignoreCase": True}, [urls[5]]),
        ({"filter": "%"}, [urls[0]]),
        ({"filter": "a_b"}, [urls[2]]),
        ({"filter": " "}, urls),
    ]:
        assert (remote.urls(**params), remote.count(**params)) == (expected, len(expected))
    assert remote.urls(filter="hop", start=1) == [urls[4]]


def test_a_purge_goes_by_creation_date(remote, clock):
    remote.put(A1, known(A2, 0), B1, discovered(A1, crawl="other"))
    clock.now += DAY
    remote.put(A3, known(A1, clock.now))
    assert remote.PurgeURLs(wire.PurgeUrlParams(days=1)).value == 0
    clock.now += 1
    assert remote.PurgeURLs(wire.PurgeUrlParams(days=1, key="a.test")).value == 2
    assert (remote.urls(), remote.stats()) == ([A3, B1], (2, 0, 0, 2))
    assert remote.put(A2) == [OK]
    assert remote.PurgeURLs(wire.PurgeUrlParams(days=0)).value == 3
    assert (remote.stats(), remote.count(crawlID="other")) == ((0, 0, 0, 2), 1)


@pytest.mark.parametrize(("local", "passed_on"), [(True, {}), (False, {"frontier.service.server": logging.ERROR})])
def test_a_log_level_is_set_here_and_unless_local_on_the_other_nodes(remote, caplog, local, passed_on):
    caplog.set_level(logging.INFO, "frontier.service.server")  # restores the level afterwards
    nodes.heartbeat("other:7071")
    for package in "frontier.service.server", "any.name":
        remote.SetLogLevel(wire.LogLevelParams(package=package, level="ERROR", local=local))
    assert logging.getLogger("frontier.service.server").level == logging.ERROR
    assert (nodes.heartbeat("other:7071"), nodes.heartbeat("other:7071")) == (passed_on, {})
