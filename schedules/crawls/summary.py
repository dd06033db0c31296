"""What `crawl` prints when it ends."""

from collections import Counter
from collections.abc import Iterator

from core.bulk import to_json
from core.progress import duration
from schedules.crawls import todo
from schedules.models import Crawl, CrawledPage

LISTED = 100
_JSON_FIELDS = ("url", "depth", "end", "status", "detail", "location", "title")


def json_lines(crawl: Crawl) -> Iterator[str]:
    for page in crawl.pages.order_by("pk").iterator():
        yield to_json({name: getattr(page, name) for name in _JSON_FIELDS} | {"signals": page.signals.split()})


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _line(page: CrawledPage, width: int) -> str:
    flags = "".join(f"[{flag}] " for flag in page.flags)
    return f"{page.result:<{width}}  {page.url}  {flags}{page.remark[:120]}".rstrip()


def lines(crawl: Crawl) -> Iterator[str]:
    """Lists the first pages, the first flagged ones among the rest, and the totals."""
    pages = crawl.pages.order_by("pk")
    listed = list(pages[:LISTED])
    if listed:
        listed += pages.filter(pk__gt=listed[-1].pk).exclude(signals="")[:LISTED]
        width = max(len(page.result) for page in listed)
        yield from (_line(page, width) for page in listed)
        results = Counter(page.result for page in pages.only("crawl", "status", "end").iterator())
        if more := results.total() - len(listed):
            yield f"... and {more:,} more, which the admin lists under Site crawls."
        yield "\nResults: " + ", ".join(f"{result} ({count:,})" for result, count in results.most_common()) + "."
    stored = pages.exclude(capture_id=None).count()
    yield f"Crawl {crawl.pk} of {crawl.domain.name} stored {_count(stored, 'page')} in {duration(crawl.seconds)}."
    if crawl.flagged:
        yield f"Flagged for abuse: {_count(crawl.flagged, 'page')}. The admin has the domain's cases."
    if crawl.ending:
        yield f"It finished because {crawl.get_ending_display()}."
    if left := todo.waiting(crawl):
        yield f"Found and not fetched: {_count(left, 'URL')}."
