"""Lost messages, dead workers, pauses, outages and retention."""

import subprocess
import sys
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from core.models import Alarm
from demo.practice import PracticeDomain, redirect
from frontier.models import QueuedUrl
from pipeline.crawls import crawl_lease, pages, rounds
from pipeline.leases import MAX_CRASHES
from retention import erasure, purge
from scans.models import Capture, Domain
from scans.probes.connector import Outage
from schedules.crawls import blockers, steering
from schedules.models import Crawl, CrawledPage, Host
from schedules.operations import controls, hosts
from tests.schedules.crawls.conftest import linking, ring

WHOLE = ["/robots.txt", "/", "/0", "/1", "/2"]


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, between the fetch of /0 and its storing."""

    def arrange(action):
        def keep(hold, link, *rest, original=pages.keep):
            if link.url.endswith("/0") and pending:
                pending.pop()()
            original(hold, link, *rest)

        pending = [action]
        monkeypatch.setattr(pages, "keep", keep)

    return arrange


def expire_lease():
    Crawl.objects.update(lease_until=timezone.now())


def test_a_copy_of_a_message_does_nothing(crawler, meanwhile):
    crawler.start(ring(3))
    (message,), copies = crawler.revive(), []
    assert crawler.revive() == []
    meanwhile(lambda: copies.append(crawler.round(message)))
    crawler.work(message)
    assert (copies, crawler.round(message), crawler.paths) == ([None], None, WHOLE)


def test_a_lost_message_is_sent_again_and_a_late_one_still_counts(crawler):
    crawler.start(ring(3))
    (late,) = crawler.revive()
    expire_lease()
    (again,) = crawler.revive()
    crawler.work(late)
    assert (crawler.paths, crawler.round(again)) == (WHOLE, None)


def test_embedded_a_message_ends_with_its_process(crawler, settings):
    crawler.start(ring(3))
    crawler.revive()
    process = subprocess.Popen([sys.executable, "-S", "-c", ""])
    process.wait()
    Crawl.objects.update(sent_by=f"{process.pid}@{settings.ZONEWATCH_HOST_NAME}")
    crawler.work()
    assert crawler.paths == WHOLE


def test_a_task_that_has_lost_its_lease_stores_nothing(crawler, meanwhile, content_store):
    crawler.start(ring(3))
    revived = []
    meanwhile(lambda: (expire_lease(), revived.extend(crawler.revive())))
    crawler.work()
    assert CrawledPage.objects.count() == Capture.objects.count() == len(list(content_store.rglob("*.gz"))) == 1
    crawler.work(*revived)
    assert (Crawl.objects.get().ending, CrawledPage.objects.count(), Capture.objects.count()) == ("complete", 4, 4)


def test_a_url_that_always_kills_its_worker_is_given_up(crawler):
    crawl = crawler.start(ring(3))
    for _ in range(MAX_CRASHES):
        (message,) = crawler.revive()
        crawl_lease.CrawlLease(message.crawl_id, message.token)
        expire_lease()
    crawler.work()
    assert (crawl.pages.get().result, crawler.paths, Crawl.objects.get().state) == ("failed", [], "finished")


def test_a_pause_keeps_the_page_under_way_and_a_resume_goes_on(crawler, meanwhile, scanner):
    crawl = crawler.start(ring(3))
    meanwhile(lambda: steering.pause(crawl, "test"))
    crawler.work()
    assert (crawler.paths, crawl.pages.count(), crawler.revive()) == (WHOLE[:3], 2, [])
    assert steering.resume(crawl, "an admin")
    assert (crawler.revive(), blockers.waiting_for(crawl)) == ([], controls.NO_OPERATOR)  # no longer typed by hand
    scanner.approve()
    crawler.work()
    assert crawler.paths == WHOLE
    assert not steering.pause(crawl, "test")


def test_a_cancelled_crawl_keeps_its_pages_and_stays_cancelled(crawler, meanwhile):
    crawl = crawler.start(ring(3), max_pages=2)
    meanwhile(lambda: steering.cancel(crawl, "test"))
    crawler.work()
    assert not steering.resume(crawl, "test")
    assert (crawl.state, crawl.pages.count(), crawler.revive(), crawler.paths) == ("cancelled", 2, [], WHOLE[:3])


@pytest.mark.parametrize("scope", ["everything", "web", "content", "host"])
def test_it_waits_out_the_operators_pauses(crawler, meanwhile, scope):
    crawl, host = crawler.start(ring(3)), controls.this_host()
    meanwhile(lambda: controls.pause_host(host, "test") if scope == "host" else controls.pause(scope, "test"))
    crawler.work()
    assert (crawler.paths, crawler.revive()) == (WHOLE[:3], [])
    assert "paused" in blockers.waiting_for(crawl).lower()
    controls.resume(scope, "test")
    controls.admit(host, "test")
    crawler.work()
    assert crawler.paths == WHOLE


def test_a_host_that_is_not_admitted_sends_nothing(crawler, scanner, settings):
    scanner.approve()
    crawler.start(ring(3), origin="")
    (message,) = crawler.revive()
    settings.ZONEWATCH_HOST_NAME = "newcomer"
    assert (crawler.round(message), crawler.revive(), crawler.paths) == (None, [], [])


def test_a_dead_resolver_is_our_outage_and_not_the_sites(crawler, practice):
    crawl = crawler.start(ring(3))
    practice.stop_resolver()
    crawler.work()
    assert (crawl.pages.count(), crawl_lease.revive()) == (0, [])
    assert "resolver" in blockers.waiting_for(crawl)
    assert Alarm.objects.get().key.startswith("outage:")


def test_a_host_that_is_cut_off_keeps_its_crawl(crawler, scanner, settings, monkeypatch):
    def cut_off(*_):
        raise Outage("no name server answers")

    scanner.approve()
    crawler.start(ring(3), origin="")
    with monkeypatch.context() as patch:
        patch.setattr(rounds, "fetch_urls", cut_off)
        patch.setattr(hosts, "check_uplink", cut_off)
        crawler.work()
    blocked = Host.objects.get(state="blocked")
    settings.ZONEWATCH_HOST_NAME = "other"
    controls.admit(hosts.heartbeat("crawl", 1), "test")
    assert crawler.revive() == []
    controls.admit(blocked, "test")
    Crawl.objects.update(wake_at=timezone.now())
    crawler.work()
    assert (crawler.paths, Crawl.objects.get().trouble) == (WHOLE, "")


@pytest.mark.django_db(transaction=True)
def test_erasure_stops_a_crawl_and_leaves_nothing(crawler, meanwhile, practice, content_store):
    practice.add(PracticeDomain("other.test", pages={"/": linking("/go"), "/go": redirect("http://shop.test/0")}))
    other, crawl = crawler.crawl(url="other.test"), crawler.start(ring(3))
    receipts = []
    meanwhile(lambda: receipts.append(erasure.erase(crawl.domain, "test")))
    crawler.work()
    assert (receipts[0].error, crawler.paths[3:], crawler.revive()) == ("", WHOLE[:3], [])
    assert list(Crawl.objects.all()) == [other]
    for model in (CrawledPage, Capture):
        assert list(model.objects.values_list("url", flat=True)) == ["http://other.test/"]
    assert not QueuedUrl.objects.filter(url__contains="shop").exists()
    assert len(list(content_store.rglob("*.gz"))) == 1


@pytest.mark.django_db(transaction=True)
def test_erasing_a_name_stops_the_crawl_of_the_domain_above_it(crawler, meanwhile):
    crawler.start(ring(3))
    meanwhile(lambda: erasure.erase(Domain.objects.create(name="www.shop.test"), "test"))
    crawler.work()
    assert (Crawl.objects.get().state, crawler.paths) == ("cancelled", WHOLE[:3])


@pytest.mark.django_db(transaction=True)
def test_the_purge_takes_a_crawl_whole_with_the_content(crawler):
    crawler.crawl(ring(3), max_pages=2)
    for days, left in [(28, [1, 2, 4, 2]), (30, [0, 0, 0, 0])]:
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            assert purge.purge("test").error == ""
        assert [model.objects.count() for model in (Crawl, CrawledPage, QueuedUrl, Capture)] == left
