"""Short ways to say things over gRPC."""

import asyncio
import re
import threading
from contextlib import contextmanager

import pytest

from frontier.client.connection import FrontierStub, grpc
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.service.server import FrontierServer
from tests.support.servers import wait_until

OK, SKIPPED, FAIL = 0, 1, 2


def info(url, key="", crawl="", **metadata):
    lists = {name: wire.StringList(values=values) for name, values in metadata.items()}
    return wire.URLInfo(url=url, key=key, crawlID=crawl, metadata=lists)


def discovered(url, **more):
    return wire.URLItem(discovered=wire.DiscoveredURLItem(info=info(url, **more)))


def known(url, date, **more):
    return wire.URLItem(known=wire.KnownURLItem(info=info(url, **more), refetchable_from_date=date))


class Remote(FrontierStub):
    def __init__(self, port):
        super().__init__(grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]))

    def put(self, *items):
        messages = (discovered(item) if isinstance(item, str) else item for item in items)
        return [ack.status for ack in self.PutURLs(messages)]

    def put_batch(self, urls):
        (ack,) = self.PutDiscovered(iter([wire.DiscoveredBatch(items=map(info, urls))]))
        return list(ack.statuses)

    def get(self, **params):
        return [found.url for found in self.GetURLs(wire.GetParams(**params))]

    def stats(self, **params):
        """Active, in process, completed, queues."""
        stats = self.GetStats(wire.QueueWithinCrawlParams(**params))
        return stats.size, stats.inProcess, stats.counts["completed"], stats.numberOfQueues

    def status(self, url, **params):
        return self.GetURLStatus(wire.URLStatusRequest(url=url, **params))

    def urls(self, **params):
        return [item.known.info.url for item in self.ListURLs(wire.ListUrlParams(**params))]

    def count(self, **params):
        return self.CountURLs(wire.CountUrlParams(**params)).value

    def queues(self, **params):
        return list(self.ListQueues(wire.Pagination(**params)).values)

    def crawls(self):
        return sorted(self.ListCrawls(wire.Local()).values)


@contextmanager
def refused(code):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code().name == code


def start_server(installation, *arguments):
    """A `frontier serve` process, with its `port`."""
    process = installation.start("frontier", "serve", "-p", "0", *arguments)

    def port():
        assert process.poll() is None, process.err.read_text()
        return re.search(r"listening on 127\.0\.0\.1:(\d+) ", process.err.read_text())

    process.port = int(wait_until(port, "the frontier", 120)[1])
    return process


@contextmanager
def running_node(tls=None):
    """A node in this process. One at a time: gRPC shares its poller badly between event loops."""
    node, stop, listening = FrontierServer("127.0.0.1", 0, tls), asyncio.Event(), threading.Event()
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_until_complete, args=[node.serve(stop, listening.set)], daemon=True)
    thread.start()
    assert listening.wait(60)
    try:
        yield node
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
        loop.close()
