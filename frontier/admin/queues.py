"""Read-only pages for crawls and queues. Each query walks an index and stops after a fixed number of rows."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from core.admin.badges import Badge
from core.admin.base import COUNT_LIMIT, CappedPaginator, NoFormsAdmin
from frontier import queues
from frontier.models.queues import Queue, QueuedCrawl, QueuedUrl
from frontier.queues import clock, nodes, sql
from frontier.queues.reading import CRAWL_IDS

URLS_SHOWN = 50
_LAST_CHARACTER = "\U0010ffff"


def _moment(seconds: int) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except (OverflowError, OSError, ValueError):
        return "the far future"


def _queue_state(queue: Queue) -> Badge:
    if queue.blocked_until >= clock.now():
        return Badge(f"blocked until {_moment(queue.blocked_until)}", "warning")
    if not queue.active:
        return Badge("nothing to fetch")
    if 0 < queue.crawl_limit <= queue.completed:
        return Badge("limit reached", "warning")
    return Badge("ready", "good") if queue.ready_at <= clock.now() else Badge("waiting")


class FrontierAdmin(NoFormsAdmin):
    change_list_template = "admin/frontier/list.html"
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    ordering = ("crawl", "key")

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        context = {
            "title": str(self.opts.verbose_name_plural).replace("frontier", "Frontier"),
            "frontier_active": queues.is_active(),
            "frontier_nodes": nodes.list_nodes(),
            "counted": COUNT_LIMIT,
        }
        return super().changelist_view(request, context | (extra_context or {}))


@admin.register(QueuedCrawl)
class QueuedCrawlAdmin(FrontierAdmin):
    list_display = ("name", "owner", "queue_count", "active_urls", "completed_urls")
    list_display_links = None
    csv_fields = {"name": ["crawl"]}
    list_per_page = 20
    search_fields = ("crawl",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[QueuedCrawl]:
        first = "SELECT id FROM frontier_queue WHERE crawl = crawls.name ORDER BY key LIMIT 1"
        ids = sql.run(f"SELECT ({first}) FROM ({CRAWL_IDS}) crawls LIMIT {COUNT_LIMIT}")
        return QueuedCrawl.objects.filter(pk__in=[pk for (pk,) in ids]).order_by("crawl", "key")

    @admin.display(description="Crawl")
    def name(self, crawl: QueuedCrawl) -> str:
        link = f"{reverse('admin:frontier_queue_changelist')}?{urlencode({'crawl': crawl.crawl})}"
        return format_html('<a href="{}">{}</a>', link, crawl.crawl)

    @admin.display(description="Belongs to")
    def owner(self, crawl: QueuedCrawl) -> str:
        return "zonewatch" if crawl.own else "outside clients"

    @admin.display(description="Queues")
    def queue_count(self, crawl: QueuedCrawl) -> str:
        return _total(crawl, "queues")

    @admin.display(description="Active URLs")
    def active_urls(self, crawl: QueuedCrawl) -> str:
        return _total(crawl, "urls")

    @admin.display(description="Completed URLs")
    def completed_urls(self, crawl: QueuedCrawl) -> str:
        return _total(crawl, "done")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:frontier_queuedcrawl_changelist")  # the row is a queue, which only stands for its crawl


def _total(crawl: QueuedCrawl, name: str) -> str:
    """Formats one of a crawl's totals. One query gives all three, and they are cached on the row."""
    if "totals" not in vars(crawl):
        counted = Queue.objects.filter(crawl=crawl.crawl).order_by("key")[:COUNT_LIMIT]
        vars(crawl)["totals"] = counted.aggregate(queues=Count("*"), urls=Sum("active"), done=Sum("completed"))
    totals = vars(crawl)["totals"]
    total = f"{totals[name] or 0:,}"
    return f"at least {total}" if totals["queues"] == COUNT_LIMIT else total


@admin.register(Queue)
class QueueAdmin(FrontierAdmin):
    change_form_template = "admin/frontier/queue.html"
    list_display = ("key", "crawl", "state", "active", "completed", "last_served")
    csv_fields = {"state": ["state_text"]}
    search_fields = ("key",)
    allowed_lookups = ["crawl"]
    search_help_text = "The start of a key, such as a host name."
    fields = ("key",)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Queue], search_term: str
    ) -> tuple[QuerySet[Queue], bool]:
        if start := search_term.strip():
            # Naming the crawls lets the index on (crawl, key) find the keys.
            crawls = [request.GET["crawl"]] if "crawl" in request.GET else [crawl for (crawl,) in sql.run(CRAWL_IDS)]
            queryset = queryset.filter(crawl__in=crawls, key__gte=start, key__lt=start + _LAST_CHARACTER)
        return queryset, False

    def state(self, queue: Queue) -> str:
        return _queue_state(queue).html()

    def state_text(self, queue: Queue) -> str:
        return _queue_state(queue).text

    def last_served(self, queue: Queue) -> str:
        return _moment(queue.served_at) if queue.served_at else "never"

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        queue, now = context["original"], clock.now()
        urls = QueuedUrl.objects.filter(queue=queue).defer("metadata")
        context |= {
            "title": "URL queue",
            "state": self.state(queue),
            "last_served": self.last_served(queue),
            "in_process": queues.stats(queue.crawl, queue.key).in_process,
            "next_urls": [
                (url.url, _moment(url.due), _moment(url.leased_until) if url.leased_until > now else "")
                for url in urls.filter(due__gt=0).order_by("due", "url")[:URLS_SHOWN]
            ],
        }
        return super().render_change_form(request, context, *args, **kwargs)
