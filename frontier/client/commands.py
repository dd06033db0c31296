"""The client's commands. Their output is that of `uf`, so that scripts work with either."""

import io
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

import grpc

from frontier.client import Failure
from frontier.client.connection import FrontierStub, connect, describe
from frontier.client.dump import dump_urls
from frontier.client.files import open_output
from frontier.client.lines import info_line, item_line, printable
from frontier.client.put import put_urls
from frontier.protocol import urlfrontier_pb2 as wire


def run(options: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the files' encoding, whatever the locale
    try:
        with connect(options) as frontier:
            COMMANDS[options.command](frontier, options)
    except BrokenPipeError:
        raise
    except (grpc.RpcError, OSError) as error:
        raise Failure(f"Error: {describe(error)}") from None


def _queue(options: Namespace) -> wire.QueueWithinCrawlParams:
    return wire.QueueWithinCrawlParams(key=options.key, crawlID=options.crawl_id, local=options.local)


def _dated(item: wire.URLItem, as_local_time: bool) -> str:
    url = (item.known if item.HasField("known") else item.discovered).info.url
    date = str(item.known.refetchable_from_date)
    if as_local_time:
        with suppress(OverflowError, OSError, ValueError):  # beyond the calendar, it stays a number
            date = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(item.known.refetchable_from_date))
    return f"{printable(url)};{date}"


def get_stats(frontier: FrontierStub, options: Namespace) -> None:
    stats = frontier.GetStats(_queue(options))
    rows = [("crawl ID", stats.crawlID), ("URLs", stats.size), ("in process", stats.inProcess)]
    for label, value in [*rows, ("queues", stats.numberOfQueues), *sorted(stats.counts.items())]:
        print(printable(f"{label + ':':<16} {value}"))


def list_nodes(frontier: FrontierStub, options: Namespace) -> None:
    for node in frontier.ListNodes(wire.Empty()).values:
        print(printable(node))


def list_crawls(frontier: FrontierStub, options: Namespace) -> None:
    for crawl in frontier.ListCrawls(wire.Local(local=options.local)).values:
        print(printable(crawl))


def list_queues(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.Pagination(
        start=options.start,
        size=options.number_queues,
        include_inactive=options.include_inactive,
        crawlID=options.crawl_id,
        local=options.local,
    )
    with open_output(options.output) as output:
        while page := frontier.ListQueues(request).values:
            output.writelines(f"{printable(key)}\n" for key in page)
            if options.output is None:
                break
            request.start += len(page)


def list_urls(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.ListUrlParams(
        start=options.start,
        size=options.number_urls,
        key=options.key,
        crawlID=options.crawl_id,
        local=options.local,
        filter=options.filter or None,
        ignoreCase=options.ignore_case,
    )
    with open_output(options.output) as output:
        for item in frontier.ListURLs(request):
            print(item_line(item) if options.json else _dated(item, options.parse_date), file=output)


def count_urls(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.CountUrlParams(
        key=options.key,
        crawlID=options.crawl_id,
        filter=options.filter or None,
        ignoreCase=options.ignore_case,
        local=options.local,
    )
    print(f"{frontier.CountURLs(request).value} URLs in frontier")


def get_url_status(frontier: FrontierStub, options: Namespace) -> None:
    try:
        item = frontier.GetURLStatus(wire.URLStatusRequest(url=options.url, key=options.key, crawlID=options.crawl_id))
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.NOT_FOUND:
            raise
        print(f"URL is not in frontier: {printable(options.url)}")
        raise Failure from None
    print(_dated(item, options.parse_date))


def get_urls(frontier: FrontierStub, options: Namespace) -> None:
    started = time.monotonic()
    request = wire.GetParams(
        max_urls_per_queue=options.max_urls,
        max_queues=options.max_queues,
        key=options.key,
        delay_requestable=options.delay,
    )
    if options.crawl_id is None:
        request.anyCrawlID.SetInParent()
    else:
        request.crawlID = options.crawl_id
    for info in frontier.GetURLs(request):
        print(info_line(info))
    print(f"Total time: {(time.monotonic() - started) * 1000:.0f} msec", file=sys.stderr)


def set_active(frontier: FrontierStub, options: Namespace) -> None:
    frontier.SetActive(wire.Active(state=options.state == "true", local=options.local))
    print(f"Active: {options.state}")


def get_active(frontier: FrontierStub, options: Namespace) -> None:
    print(f"Active: {str(frontier.GetActive(wire.Local(local=options.local)).state).lower()}")


def set_crawl_limit(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.CrawlLimitParams(key=options.key, limit=options.limit, crawlID=options.crawl_id, local=options.local)
    frontier.SetCrawlLimit(request)


def set_log_level(frontier: FrontierStub, options: Namespace) -> None:
    frontier.SetLogLevel(wire.LogLevelParams(package=options.package, level=options.level, local=options.local))
    print(f"Set log level for {printable(options.package)} to {options.level}")


def delete_queue(frontier: FrontierStub, options: Namespace) -> None:
    print(f"{frontier.DeleteQueue(_queue(options)).value} URLs deleted")


def delete_crawl(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.DeleteCrawlMessage(value=options.crawl_id, local=options.local)
    print(f"{frontier.DeleteCrawl(request).value} URLs deleted")


def purge_urls(frontier: FrontierStub, options: Namespace) -> None:
    request = wire.PurgeUrlParams(key=options.key, crawlID=options.crawl_id, days=options.days)
    print(f"Purged {frontier.PurgeURLs(request).value} URLs in frontier")


COMMANDS: dict[str, Callable[[FrontierStub, Namespace], None]] = {
    "get-stats": get_stats,
    "list-nodes": list_nodes,
    "list-crawls": list_crawls,
    "list-queues": list_queues,
    "list-urls": list_urls,
    "count-urls": count_urls,
    "get-url-status": get_url_status,
    "get-urls": get_urls,
    "put-urls": put_urls,
    "dump-urls": dump_urls,
    "set-active": set_active,
    "get-active": get_active,
    "set-crawl-limit": set_crawl_limit,
    "set-log-level": set_log_level,
    "delete-queue": delete_queue,
    "delete-crawl": delete_crawl,
    "purge-urls": purge_urls,
}
