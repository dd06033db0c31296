"""The store of URL queues, as plain functions. docs/frontier.md has the rules.

It trusts its caller: keeping outside clients away from our own crawls is the service's job.
"""

from frontier.queues.controls import block_until, is_active, set_active, set_default_delay, set_delay, set_limit
from frontier.queues.deleting import delete_crawl, delete_queue, erase_site, purge_crawl, purge_own
from frontier.queues.entries import COMPLETED, DEFAULT_CRAWL, Entry, Metadata, StoredUrl, default_key, is_own, own_crawl
from frontier.queues.leasing import lease, lease_in_slices
from frontier.queues.reading import Stats, count_urls, find_url, list_crawls, list_queues, list_urls, stats
from frontier.queues.writing import put

__all__ = [
    "COMPLETED",
    "DEFAULT_CRAWL",
    "Entry",
    "Metadata",
    "Stats",
    "StoredUrl",
    "block_until",
    "count_urls",
    "default_key",
    "delete_crawl",
    "delete_queue",
    "erase_site",
    "find_url",
    "is_active",
    "is_own",
    "lease",
    "lease_in_slices",
    "list_crawls",
    "list_queues",
    "list_urls",
    "own_crawl",
    "purge_crawl",
    "purge_own",
    "put",
    "set_active",
    "set_default_delay",
    "set_delay",
    "set_limit",
    "stats",
]
