import sys
import time
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from abuse.hunting import hunts
from abuse.hunting.conditions import MAX_YARA, BadCondition, Conditions
from abuse.hunting.matching import Excerpt
from abuse.models import Hunt
from abuse.tasks.hunts import QUEUE, start
from core import bulk, commands
from core.audit import shell_user
from core.progress import Progress
from scans.importers.decoding import decode
from scans.importers.rows import Unreadable
from schedules.operations import hosts

_MAX_FILE_BYTES = 4 * MAX_YARA
_POLL = 0.3  # seconds


def _read_rules(path: str) -> str:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise Unreadable(f"It is too long: the limit is {MAX_YARA:,} characters.")
        source = "".join(decode(iter([data]), "", [])).removeprefix("\ufeff")
        if not source.strip():
            raise Unreadable("It is empty.")
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}") from None
    except Unreadable as error:
        raise CommandError(f"{path}: {error}") from None
    return source.replace("\r\n", "\n").replace("\r", "\n")


class Command(commands.Command):
    help = "Search the stored pages for a text or a YARA rule, and print the domains that match."
    needs_clock = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        pages = parser.add_mutually_exclusive_group()
        pages.add_argument("text", nargs="?", metavar="TEXT", help="in a page's text or source, in any case")
        pages.add_argument("--yara", metavar="FILE", help="a file of YARA rules; - is standard input")
        parser.add_argument("--assets", action="store_true", help="search scripts, style sheets and images too")
        parser.add_argument(
            "--indicator",
            action="append",
            default=[],
            metavar="VALUE",
            help="only domains with this analytics ID, script host, wallet or the like; if repeated, with any of them",
        )
        parser.add_argument("--label", action="append", default=[], metavar="NAME:VALUE", help="only those with it")
        parser.add_argument("--json", action="store_true", help="print each matching page, with the match in context")

    def handle(self, *_: Any, **options: Any) -> None:
        conditions = Conditions(
            text=options["text"] or "",
            yara="" if options["yara"] is None else _read_rules(options["yara"]),
            assets=options["assets"],
            indicators=tuple(options["indicator"]),
            labels=tuple(options["label"]),
        )
        try:
            conditions.check()
        except BadCondition as error:
            raise CommandError(str(error), returncode=1 if error.field == "yara" else commands.USAGE) from None
        hunt = hunts.create(conditions, shell_user())
        try:
            self._follow(hunt)
        finally:
            hunts.cancel(hunt.pk, shell_user())
        if hunt.state != Hunt.State.DONE:
            raise CommandError(hunt.error or f"{hunt} was cancelled")
        self._print(hunt, options["json"])
        if conditions.reads_pages:
            self.warn(f"Searched {hunt.searched:,} stored pages.")
        if hunt.unreadable:
            raise CommandError(f"{hunt.unreadable:,} more could not be read: their files are missing or damaged")

    def _follow(self, hunt: Hunt) -> None:
        """Hands the hunt to a cluster's workers. While there are none, it does the work itself."""
        workers = hosts.live_workers().filter(queues__contains=QUEUE)
        on_workers = not settings.ZONEWATCH_EMBEDDED and workers.exists()
        if on_workers:
            start(hunt)
        progress, first = Progress(), hunt.first_id
        while hunt.is_running:
            on_workers = on_workers and hosts.live_workers().filter(queues__contains=QUEUE).exists()
            position = hunt.position
            if not on_workers:
                hunts.work(hunt.pk, position)
            try:
                hunt.refresh_from_db()
            except Hunt.DoesNotExist:
                raise CommandError("the hunt was removed by an erasure") from None
            if hunt.is_running and hunt.position == position:
                time.sleep(_POLL)
            progress.show(hunt.last_id - max(hunt.position, first - 1), hunt.last_id - first + 1, 0)
        progress.clear()

    def _print(self, hunt: Hunt, as_json: bool) -> None:
        matches = hunts.matches_of(hunt).order_by("domain__name")
        if not as_json:
            for name in matches.values_list("domain__name", flat=True).distinct().iterator():
                self.stdout.write(name)
            return
        for name, url, at, excerpt in matches.values_list("domain__name", "url", "collected_at", "excerpt").iterator():
            context = Excerpt(*excerpt)._asdict() if excerpt else None
            self.stdout.write(bulk.to_json({"domain": name, "url": url, "collected_at": at, "excerpt": context}))
