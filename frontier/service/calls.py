"""The RPCs that take one request, as plain functions. Those that stream their answer yield it in slices."""

import logging
from collections.abc import Iterator
from itertools import islice

import grpc

from frontier import queues
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.queues import StoredUrl, nodes
from frontier.queues.entries import OWN_PREFIX, resolve_crawl
from frontier.queues.leasing import DEFAULT_SECONDS

PAGE = 100
SLICE = 500
_LEVELS = {
    wire.LogLevelParams.TRACE: logging.DEBUG,
    wire.LogLevelParams.DEBUG: logging.DEBUG,
    wire.LogLevelParams.INFO: logging.INFO,
    wire.LogLevelParams.WARN: logging.WARNING,
    wire.LogLevelParams.ERROR: logging.ERROR,
}


class Refusal(Exception):
    def __init__(self, code: grpc.StatusCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code


def _outside(crawl: str) -> str:
    """Check a client's crawl id. A reserved one is refused, without showing whether such a crawl exists."""
    if queues.is_own(crawl):
        raise Refusal(grpc.StatusCode.PERMISSION_DENIED, f"crawl ids that start with {OWN_PREFIX!r} are reserved")
    return resolve_crawl(crawl)


def _info(url: StoredUrl) -> wire.URLInfo:
    info = wire.URLInfo(url=url.url, key=url.key, crawlID=url.crawl)
    for name, values in url.metadata.items():
        info.metadata[name].values.extend(values)
    return info


def _item(url: StoredUrl) -> wire.URLItem:
    known = wire.KnownURLItem(info=_info(url), refetchable_from_date=url.due)
    return wire.URLItem(known=known, creation_date=url.created_at)


def get_urls(request: wire.GetParams) -> Iterator[list[wire.URLInfo]]:
    for urls in queues.lease_in_slices(
        _outside(request.crawlID) if request.HasField("crawlID") else None,
        request.key,
        max_queues=request.max_queues,
        max_per_queue=request.max_urls_per_queue,
        seconds=request.delay_requestable or DEFAULT_SECONDS,
    ):
        yield [_info(url) for url in urls]


def list_urls(request: wire.ListUrlParams) -> Iterator[list[wire.URLItem]]:
    crawl, text = _outside(request.crawlID), request.filter
    urls = queues.list_urls(crawl, request.key, start=request.start, containing=text, ignore_case=request.ignoreCase)
    page = islice(urls, request.size or PAGE)
    while items := [_item(url) for url in islice(page, SLICE)]:
        yield items


def count_urls(request: wire.CountUrlParams) -> wire.Long:
    crawl = _outside(request.crawlID)
    return wire.Long(
        value=queues.count_urls(crawl, request.key, containing=request.filter, ignore_case=request.ignoreCase)
    )


def get_url_status(request: wire.URLStatusRequest) -> wire.URLItem:
    crawl = _outside(request.crawlID)
    if not (request.key or queues.default_key(request.url)):
        raise Refusal(grpc.StatusCode.INVALID_ARGUMENT, "there is no key, and the URL has no host to take one from")
    if (url := queues.find_url(crawl, request.url, request.key)) is None:
        raise Refusal(grpc.StatusCode.NOT_FOUND, "the URL is not in the frontier")
    return _item(url)


def list_nodes(request: wire.Empty, address: str) -> wire.StringList:
    return wire.StringList(values=sorted({address, *nodes.list_nodes()}))


def list_crawls(request: wire.Local) -> wire.StringList:
    return wire.StringList(values=queues.list_crawls())


def list_queues(request: wire.Pagination) -> wire.QueueList:
    crawl = _outside(request.crawlID)
    keys = queues.list_queues(crawl, request.start, request.size or PAGE, include_inactive=request.include_inactive)
    return wire.QueueList(values=keys, start=request.start, size=len(keys), crawlID=crawl)


def get_stats(request: wire.QueueWithinCrawlParams) -> wire.Stats:
    crawl = _outside(request.crawlID)
    stats = queues.stats(crawl, request.key)
    return wire.Stats(
        size=stats.active,
        inProcess=stats.in_process,
        counts={"completed": stats.completed, "active_queues": stats.active_queues},
        numberOfQueues=stats.queues,
        crawlID=crawl,
    )


def get_active(request: wire.Local) -> wire.Boolean:
    return wire.Boolean(state=queues.is_active())


def set_active(request: wire.Active) -> wire.Empty:
    queues.set_active(request.state)
    return wire.Empty()


def set_delay(request: wire.QueueDelayParams) -> wire.Empty:
    if request.key:
        queues.set_delay(_outside(request.crawlID), request.key, request.delay_requestable)
    else:
        queues.set_default_delay(request.delay_requestable)
    return wire.Empty()


def block_queue_until(request: wire.BlockQueueParams) -> wire.Empty:
    queues.block_until(_outside(request.crawlID), request.key, request.time)
    return wire.Empty()


def set_crawl_limit(request: wire.CrawlLimitParams) -> wire.Empty:
    if not queues.set_limit(_outside(request.crawlID), request.key, request.limit):
        # UNKNOWN is what clients of the reference service get.
        raise Refusal(grpc.StatusCode.UNKNOWN, f"the crawl has no queue {request.key[:255]!a}")
    return wire.Empty()


def set_log_level(request: wire.LogLevelParams, address: str) -> wire.Empty:
    if request.level not in _LEVELS:
        raise Refusal(grpc.StatusCode.INVALID_ARGUMENT, f"there is no level {request.level}")
    # Scripts that were written for the reference service name its Java package.
    name = "frontier" if request.package.startswith("crawlercommons.urlfrontier") else request.package
    if apply_log_level(name, _LEVELS[request.level]) and not request.local:
        nodes.ask_others_for_log_level(address, name, _LEVELS[request.level])
    return wire.Empty()


def apply_log_level(name: str, level: int) -> bool:
    """Set a logger's level, but only if it is in use, since every other name would take memory for good."""
    in_use = name in logging.root.manager.loggerDict
    if in_use:
        logging.getLogger(name).setLevel(level)
    return in_use


def delete_crawl(request: wire.DeleteCrawlMessage) -> wire.Long:
    return wire.Long(value=queues.delete_crawl(_outside(request.value)))


def delete_queue(request: wire.QueueWithinCrawlParams) -> wire.Long:
    return wire.Long(value=queues.delete_queue(_outside(request.crawlID), request.key))


def purge_urls(request: wire.PurgeUrlParams) -> wire.Long:
    return wire.Long(value=queues.purge_crawl(_outside(request.crawlID), request.key, days=request.days))
