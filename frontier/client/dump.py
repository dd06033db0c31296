"""`dump-urls`: writes out every URL of a frontier, in the form that `put-urls` reads."""

import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TextIO

import grpc

from frontier.client import Failure
from frontier.client.connection import FrontierStub, describe
from frontier.client.files import open_output
from frontier.client.lines import item_line, printable
from frontier.protocol import urlfrontier_pb2 as wire

EVERYTHING = 2**31 - 1  # the reference service reads a larger size as negative
QUEUE_PAGE = 10_000
PROGRESS_EVERY = 100_000


class Dump:
    def __init__(self, frontier: FrontierStub, output: TextIO) -> None:
        self.frontier = frontier
        self.output = output
        self.count = 0
        self._lock = threading.Lock()
        self._abandoned = False

    def crawl(self, crawl: str) -> None:
        before = self.count
        self._copy(crawl, "")
        print(f"{self.count - before} URLs dumped for crawl {printable(crawl)}", file=sys.stderr)

    def crawl_by_queue(self, crawl: str, threads: int) -> None:
        keys = list(dict.fromkeys(self._keys(crawl)))  # a new queue can push an old one onto the next page too
        print(f"{len(keys)} queues to dump for crawl {printable(crawl)}", file=sys.stderr)
        rest = iter(keys)

        def work() -> None:
            try:
                for key in rest:
                    if self._abandoned:
                        return
                    self._copy(crawl, key)
            except BaseException:
                self._abandoned = True
                raise

        with ThreadPoolExecutor(threads) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(min(threads, len(keys)))]:
                    worker.result()
            except BaseException:
                self._abandoned = True
                raise

    def _keys(self, crawl: str) -> Iterator[str]:
        # Until a page is empty, not just short, in case the server caps its pages.
        request = wire.Pagination(size=QUEUE_PAGE, include_inactive=True, crawlID=crawl, local=True)
        while page := self.frontier.ListQueues(request).values:
            yield from page
            request.start += len(page)

    def _copy(self, crawl: str, key: str) -> None:
        for item in self.frontier.ListURLs(wire.ListUrlParams(size=EVERYTHING, crawlID=crawl, key=key, local=True)):
            line = item_line(item) + "\n"
            with self._lock:
                if self._abandoned:
                    return
                self.output.write(line)
                self.count += 1
                if self.count % PROGRESS_EVERY == 0:
                    print(f"{self.count} URLs dumped so far...", file=sys.stderr)


def dump_urls(frontier: FrontierStub, options: Namespace) -> None:
    started = time.monotonic()
    crawls = frontier.ListCrawls(wire.Local(local=True)).values if options.crawl_id is None else [options.crawl_id]
    try:
        with open_output(options.output, may_compress=True) as output:
            dump = Dump(frontier, output)
            for crawl in crawls:
                if options.threads > 1:
                    dump.crawl_by_queue(crawl, options.threads)
                else:
                    dump.crawl(crawl)
    except BrokenPipeError:
        raise
    except (grpc.RpcError, OSError) as error:
        raise Failure(f"Error while dumping the URLs: {describe(error)}\nThe dump is incomplete") from None
    print(f"Total: {dump.count} URLs dumped in {(time.monotonic() - started) * 1000:.0f} msec", file=sys.stderr)
