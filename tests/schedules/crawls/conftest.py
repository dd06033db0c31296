from itertools import pairwise

import pytest

from demo.practice import PracticeDomain, html
from pipeline.crawls import crawl_lease, rounds
from pipeline.tasks.crawls import send
from schedules.crawls import steering
from schedules.models import Crawl
from schedules.operations import hosts
from tests.support.inline_worker import work_until_idle


def linking(*targets, title="Page", head=""):
    return html(title, "".join(f'<a href="{target}">link</a> ' for target in targets), head)


def ring(size):
    """Every page links to the front page, to itself and to both of its neighbours."""
    pages = {f"/{n}": linking("/", f"/{n}#top", f"/{(n + 1) % size}", f"./{(n - 1) % size}") for n in range(size)}
    return pages | {"/": linking("/0")}


def calendar(request):
    return linking(f"/day/{int(request.path.rpartition('/')[2] or 0) + 1}")


def rests(requests):
    """The seconds from the end of each request to the start of the next, by the server's own log."""
    return [later.started_at - earlier.ended_at for earlier, later in pairwise(requests)]


class Crawler:
    """What the periodic task and the workers do, on the test's own thread."""

    def __init__(self, practice, settings):
        self.practice, self.settings = practice, settings

    @property
    def paths(self):
        return [request.path for request in self.practice.requests]

    def start(self, pages=None, url="shop.test", **options):
        if pages:
            self.practice.add(PracticeDomain("shop.test", pages=pages))
        return steering.start(url, "test", **{"origin": self.settings.ZONEWATCH_HOST_NAME} | options)

    def revive(self):
        hosts.heartbeat("crawl", 1)
        return crawl_lease.revive()

    def round(self, message):
        return rounds.run_round(message.crawl_id, message.token)

    def work(self, message=None):
        send([message] if message else self.revive())
        work_until_idle()

    def crawl(self, pages=None, **options):
        crawl = self.start(pages, **options)
        self.work()
        return Crawl.objects.get(pk=crawl.pk)


@pytest.fixture
def crawler(scanner, practice, settings):
    settings.ZONEWATCH_DELAY = 0
    return Crawler(practice, settings)
