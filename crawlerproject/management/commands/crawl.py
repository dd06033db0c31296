from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from core import commands
from core.audit import shell_user
from core.progress import Progress
from crawlerproject.runtime.embedded import embedded_worker
from pipeline import foreground, preflight
from pipeline.crawls import foreground as crawl_foreground
from schedules.crawls import blockers, steering, summary
from schedules.models import Crawl

_GO_ON = "Run the same command again to go on, or resume it in the admin."


class Command(commands.Command):
    help = "Follow one site's links and store its pages. An unfinished crawl of the same URL goes on."
    needs_clock = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        usual = Crawl()
        parser.add_argument("url", metavar="URL", help="where to start; a bare name stands for its http:// address")
        parser.add_argument("--max-pages", type=int, metavar="N", help=f"(default: {usual.max_pages})")
        parser.add_argument(
            "--max-depth", type=int, metavar="N", help=f"links from the start (default: {usual.max_depth})"
        )
        parser.add_argument(
            "--max-seconds", type=int, metavar="S", help=f"pauses do not count (default: {usual.max_seconds})"
        )
        parser.add_argument(
            "--delay", type=commands.non_negative, metavar="S", help="seconds between requests to the site"
        )
        parser.add_argument("--afresh", action="store_true", help="cancel an unfinished crawl of the URL first")
        parser.add_argument("--json", action="store_true", help="print one page a line")

    def handle(self, *_: Any, **options: Any) -> None:
        limits = {name: options[name] for name in steering.LIMITS if options[name] is not None}
        try:
            url = steering.start_url(options["url"])
            steering.check_limits(limits)
        except steering.InvalidCrawl as error:
            raise CommandError(error, returncode=commands.USAGE) from None
        if pause := blockers.pause_in_force():
            raise CommandError(f"{pause}; an admin can end that on the front page")
        progress = Progress()
        preflight.catch_up(progress)
        preflight.check_ready(progress)
        with foreground.stop_requests() as stop, embedded_worker():
            crawl = self._start(url, limits, options["afresh"], progress)
            if reason := crawl_foreground.wait_for_crawl(crawl.pk, progress, stop):
                steering.pause(crawl, shell_user())
        progress.clear()
        if not (ended := Crawl.objects.unexpired().filter(pk=crawl.pk).first()):
            raise CommandError(f"{crawl} has been erased or purged")
        for line in summary.json_lines(ended) if options["json"] else summary.lines(ended):
            self.stdout.write(line)
        if ended.state == Crawl.State.CANCELLED:
            raise CommandError(f"{ended} was cancelled. Its pages are stored.")
        if ended.state != Crawl.State.FINISHED:
            raise CommandError(f"{ended} is paused: {reason.rstrip('.') or 'someone asked for that'}. {_GO_ON}")

    def _start(self, url: str, limits: dict[str, Any], afresh: bool, progress: Progress) -> Crawl:
        actor, origin = shell_user(), settings.ZONEWATCH_HOST_NAME
        for unfinished in Crawl.objects.filter(url=url, finished_at=None) if afresh else ():
            steering.cancel(unfinished, actor)
        try:
            crawl = steering.start(url, actor, origin=origin, **limits)
        except steering.AlreadyCrawling as error:
            crawl = error.crawl
            steering.resume(crawl, actor, origin=origin, **limits)
            progress.say(f"Going on with {crawl}, which has {crawl.fetched:,} of its pages. --afresh starts again.")
        except steering.InvalidCrawl as error:
            raise CommandError(error) from None
        delay = settings.ZONEWATCH_DELAY if crawl.delay is None else crawl.delay
        progress.say(
            f"Crawling {url}: at most {crawl.max_pages:,} page{'s' * (crawl.max_pages != 1)}, "
            f"{delay:g} s apart unless robots.txt names a delay. Ctrl-C pauses."
        )
        return crawl
