"""Our own crawls share the tables, out of the reach of outside clients."""

from datetime import UTC, datetime

import pytest

from frontier import queues
from frontier.models.queues import Queue, QueuedUrl
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.queues import Entry
from tests.frontier.url_frontier.remote import SKIPPED, discovered, info, known, refused

OWN = queues.own_crawl(7)
HOME, CART = "https://shop.test/", "https://shop.test/cart"


@pytest.fixture
def own(transactional_db, clock):
    queues.put([Entry(HOME, crawl=OWN, metadata={"depth": ["0"]}), Entry(CART, crawl=OWN)])


def test_every_call_that_names_our_crawl_is_refused(own, remote):
    before = list(Queue.objects.values()), list(QueuedUrl.objects.values())
    tried = []
    for method in wire.DESCRIPTOR.services_by_name["URLFrontier"].methods:
        fields = method.input_type.fields_by_name
        values = {"crawlID": OWN, "value": OWN, "key": "shop.test", "url": HOME}
        if "crawlID" in fields or "value" in fields:
            request = getattr(wire, method.input_type.name)(**{name: values[name] for name in values if name in fields})
            with refused("PERMISSION_DENIED"):
                list(getattr(remote, method.name)(request))
            tried.append(method.name)
    assert len(tried) == 12
    assert remote.put(known(HOME, 0, crawl=OWN), discovered(HOME + "new", crawl=OWN)) == [SKIPPED, SKIPPED]
    (ack,) = remote.PutDiscovered(iter([wire.DiscoveredBatch(items=[info(HOME + "new", crawl=OWN)])]))
    assert ack.statuses == [SKIPPED]
    assert (list(Queue.objects.values()), list(QueuedUrl.objects.values())) == before


def test_calls_over_all_crawls_leave_ours_out(own, remote):
    assert remote.crawls() == remote.get() == remote.get(key="shop.test") == []
    assert queues.list_crawls(own=True) == [OWN]


def test_neither_the_pause_nor_the_default_delay_holds_our_crawls(own, remote):
    remote.put("https://outside.test/")
    remote.SetActive(wire.Active(state=False))
    remote.SetDelay(wire.QueueDelayParams(delay_requestable=1000))
    (first,) = queues.lease(OWN, max_per_queue=1)
    assert (first.url, first.metadata) == (HOME, {"depth": ["0"]})
    queues.put([Entry(HOME, crawl=OWN, due=queues.COMPLETED)])
    assert [url.url for url in queues.lease(own=True)] == [CART]


def test_our_queues_keep_a_delay_of_their_own(own, clock):
    queues.set_delay(OWN, "shop.test", 3)
    queues.lease(OWN, max_per_queue=1)
    clock.now += 3
    assert queues.lease(OWN) == []
    clock.now += 1
    assert [url.url for url in queues.lease(OWN)] == [CART]


def test_retention_purges_our_old_urls_and_the_queues_that_named_them(own, clock):
    queues.put([Entry("https://gone.test/", crawl=OWN, due=0), Entry(HOME)])
    clock.now += 10
    queues.put([Entry(HOME + "new", crawl=OWN)])
    cutoff = datetime.fromtimestamp(clock.now, UTC)
    assert [queues.purge_own(cutoff, dry_run=True), queues.purge_own(cutoff), queues.purge_own(cutoff)] == [3, 3, 0]
    assert queues.stats(OWN) == (1, 0, 0, 1, 1)
    assert queues.count_urls("DEFAULT") == 1


def test_erasure_takes_one_site_from_all_our_crawls(own):
    other = queues.own_crawl(8)
    erased = [Entry("https://WWW.Shop.test./", crawl=other, due=0), Entry("https://a.shop.test:8/", "mixed", other)]
    kept = ["https://myshop.test/", "https://shop.test.example/", "https://x.test/?from=shop.test"]
    queues.put([*erased, *(Entry(url, key, other) for url in kept for key in ("", "mixed")), Entry(HOME)])
    assert [queues.erase_site("shop.test", dry_run=True), queues.erase_site("shop.test")] == [4, 4]
    assert queues.list_crawls(own=True) == [other]
    assert sorted(url.url for url in queues.list_urls(other)) == sorted(kept * 2)
    assert queues.stats(other) == (6, 0, 0, 4, 4)
    assert queues.count_urls("DEFAULT") == 1
