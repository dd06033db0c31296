"""What a crawl fetches, by the servers' own log."""

import socket
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from abuse.evidence import pages_of
from abuse.hunting import index
from abuse.hunting.indicators import Indicator
from abuse.models import Case
from demo.practice import Misbehaviour, PracticeDomain, Reply, addresses, redirect, showcase_pages
from frontier.models import OptOut, SiteTurn
from pipeline.crawls import rounds
from scans.models import Capture, Domain, SharedMeasurement, Zone
from scans.warc import read_capture
from schedules.crawls import steering, todo
from schedules.models import Crawl
from tests.schedules.crawls.conftest import calendar, linking, rests, ring


def results(crawl):
    return {page.url.removeprefix("http://shop.test"): page.result for page in crawl.pages.all()}


def hurry():
    """As if the wait were over."""
    Crawl.objects.update(wake_at=timezone.now())
    SiteTurn.objects.update(ended_at=0)


def test_each_url_is_fetched_once_and_only_on_the_site(crawler, practice):
    practice.add(PracticeDomain("myshop.test"))
    elsewhere = ["http://myshop.test/", "mailto:a@shop.test", "/out", "http://www.shop.test/a"]
    pages = {
        "/": linking("/a#one", "/a#two", "/x/../a", "/old", "/ping", "/robots.txt", "/secret", "/gone", *elsewhere),
        "/a": linking("/a", title="First") + '<a rel="nofollow" href="/unwanted">x</a>',
        "/old": redirect("/a#moved"),
        "/ping": redirect("/pong"),
        "/pong": redirect("/ping"),
        "/out": redirect("http://myshop.test/"),
        "/robots.txt": "User-agent: *\nDisallow: /secret\n",
    }

    crawl = crawler.crawl(pages)

    own = [f"http://shop.test{path}" for path in (*pages, "/gone")]
    asked = sorted(request.url for request in practice.requests)
    assert asked == sorted([*own, "http://www.shop.test/robots.txt", "http://www.shop.test/a"])
    assert (crawl.state, crawl.ending, crawl.fetched, crawl.redirects) == ("finished", "complete", 4, 4)
    assert (results(crawl)["/secret"], results(crawl)["/gone"]) == ("robots denied", "404")
    assert crawl.pages.get(url__endswith="/out").remark == "to http://myshop.test/; that leaves the site"
    first = crawl.pages.get(url="http://shop.test/a")
    stored = Capture.objects.get(pk=first.capture_id, crawl=crawl.pk, domain__name="shop.test")
    assert (first.title, first.depth, read_capture(stored).body) == ("First", 1, pages["/a"].encode())
    assert all("crawler" in request.user_agent for request in practice.requests)


def test_a_page_that_robots_txt_redirects_to_is_stored_and_not_fetched_again(crawler):
    crawl = crawler.crawl({"/robots.txt": redirect("/login"), "/": linking("/login"), "/login": linking("/help")})
    assert crawler.paths == ["/robots.txt", "/login", "/", "/help"]
    assert crawl.pages.get(url__endswith="/login").capture_id


def test_robots_txt_is_read_again_after_a_day(crawler):
    pages = ring(2) | {"/robots.txt": "User-agent: *\nDisallow:\n"}
    pages["/0"] = lambda _: pages.update({"/robots.txt": "User-agent: *\nDisallow: /1\n"}) or linking("/1")
    crawl = crawler.crawl(pages, max_pages=2)
    yesterday = timezone.now() - timedelta(days=1, minutes=1)
    SharedMeasurement.objects.update(collected_at=yesterday)
    Crawl.objects.update(state="running", finished_at=None, max_pages=9, robots_since=yesterday - timedelta(hours=1))
    crawler.work()
    assert crawler.paths == ["/robots.txt", "/", "/0", "/robots.txt"]
    assert results(crawl)["/1"] == "robots denied"


def test_a_registration_below_a_shared_name_is_a_site_of_its_own(crawler, practice):
    Domain.objects.create(name="one.shop.test", zone=Zone.objects.create(name="shop.test"))
    practice.add(PracticeDomain("shop.test", records=["one CNAME @"], pages={"/": linking("http://shop.test/")}))
    crawl = crawler.crawl(url="one.shop.test")
    assert (crawl.domain.name, {request.host for request in practice.requests}) == ("one.shop.test", {"one.shop.test"})


@pytest.mark.parametrize(
    ("limit", "ending", "pages"), [({"max_pages": 3}, "pages", 3), ({"max_depth": 3}, "depth", 4)], ids=str
)
def test_a_limit_ends_an_endless_calendar(crawler, limit, ending, pages):
    crawl = crawler.crawl({"/robots.txt": "", "*": calendar}, **limit)
    assert (crawl.ending, crawl.fetched, len(crawler.paths)) == (ending, pages, pages + 1)


def test_the_time_limit_ends_it_and_no_delay_is_shortened_to_fit(crawler):
    crawl = crawler.crawl({"/robots.txt": "", "*": calendar}, max_seconds=1, delay=0.3)
    assert crawl.ending == "time"
    assert crawl.fetched <= 3
    crawler.practice.add(PracticeDomain("slow.test", pages={"/robots.txt": "User-agent: *\nCrawl-delay: 90000\n"}))
    slow = crawler.crawl(url="slow.test")
    assert (slow.ending, slow.fetched, crawler.paths[-1]) == ("time", 0, "/robots.txt")


def test_depth_is_that_of_the_shortest_way(crawler):
    pages = {
        "/": linking("/a", "/z"),
        "/a": linking("/b"),
        "/b": linking("/c"),
        "/z": linking("/c"),
        "/c": linking("/"),
    }
    crawl = crawler.crawl(pages, max_depth=2)
    assert (crawler.paths[1:], crawl.ending) == (["/", "/a", "/z", "/b", "/c"], "complete")


def test_endless_redirects_and_endless_links_end(crawler, monkeypatch):
    pages = {"/robots.txt": "", "*": lambda request: redirect(f"{request.path}x")}
    assert crawler.crawl(pages).pages.last().end == "redirect_loop"
    assert len(crawler.paths) == 22
    monkeypatch.setattr(todo, "_URLS_AT_LEAST", 0)
    pages["*"] = lambda request: linking(*(f"{request.path}{n}/" for n in range(70)))
    assert todo.waiting(crawler.crawl(max_pages=3)) == 68


def test_the_delay_is_kept_by_countdowns_and_a_crawl_delay_replaces_it(crawler, practice):
    crawler.start(ring(2) | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3\n"}, delay=0.1)
    message = crawler.round(*crawler.revive())
    assert message.countdown <= 0.31
    crawler.work(message)
    assert crawler.paths == ["/robots.txt", "/", "/0", "/1"]
    assert min(rests(practice.requests)) > 0.29


def test_it_backs_off_on_429_and_503_and_tries_again(crawler):
    answers = [Reply(status=429), Reply(status=503), linking("/next")]
    crawl = crawler.start({"/": lambda _: answers.pop(0), "/next": Reply(status=429, headers=[("Retry-After", "50")])})
    (message,), waits = crawler.revive(), []
    while message := crawler.round(message):
        waits.append(round(message.countdown))
        seen = len(crawler.paths)
        message = crawler.round(message)  # too early
        assert len(crawler.paths) == seen
        hurry()
    assert waits == [2, 4, 50, 50]
    assert results(crawl) == {"/": "200", "/next": "429"}
    assert crawler.paths == ["/robots.txt", *["/"] * 3, *["/next"] * 3]


def test_a_busy_robots_txt_is_asked_for_again_and_a_site_that_stays_busy_is_left(crawler):
    robots = [Reply(status=503), ""]
    pages = {"/robots.txt": lambda _: robots.pop(0), "/": linking(*map(str, range(20))), "*": Reply(status=503)}
    crawler.start(pages)
    (message,) = crawler.revive()
    while message := crawler.round(message):
        hurry()
    assert crawler.paths[:3] == ["/robots.txt", "/robots.txt", "/"]
    assert (Crawl.objects.get().ending, len(crawler.paths)) == ("throttled", 3 + rounds.MAX_STRIKES)


def test_a_site_that_goes_away_for_a_while_loses_no_page(crawler, settings):
    crawl = crawler.crawl(ring(2), max_pages=1)
    Crawl.objects.update(state="running", finished_at=None, max_pages=9)
    working = settings.ZONEWATCH_ADDRESS_MAP
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.ZONEWATCH_ADDRESS_MAP = {**working, (addresses.WEB, 80): deaf.getsockname()}
        message = crawler.round(*crawler.revive())
    assert (round(message.countdown), results(crawl)) == (2, {"/": "200"})
    settings.ZONEWATCH_ADDRESS_MAP = working
    hurry()
    crawler.work(message._replace(countdown=0))
    assert crawler.paths == ["/robots.txt", "/", "/0", "/1"]


def test_broken_pages_and_domains_are_results(crawler):
    pages = {
        "/": linking("/reset", "/logo.png", "http://shop.test:8080/"),
        "/reset": Misbehaviour.RESET,
        "/logo.png": b"\0PNG",
    }
    assert results(crawler.crawl(pages)) == {
        "/": "200",
        "/reset": "no reply",
        "/logo.png": "200",
        ":8080/": "forbidden",
    }
    assert crawler.crawl(url="absent.test").pages.get().result == "no address"


def test_flagged_pages_join_one_case(crawler):
    bait = showcase_pages.phishing("PayPal")
    crawl = crawler.crawl({"/": linking("/a/login", "/b/login"), "/a/login": bait, "/b/login": bait})
    case = Case.objects.get()
    flagged = ["http://shop.test/a/login", "http://shop.test/b/login"]
    assert (case.domain.name, case.problem, crawl.flagged) == ("shop.test", "phishing", 2)
    assert sorted(case.pages.values_list("url", flat=True)) == flagged
    assert sorted(crawl.pages.filter(signals="phishing").values_list("url", flat=True)) == flagged


def test_a_fake_shop_behind_the_front_page_is_found(crawler):
    crawler.crawl({"/": linking("/sale"), "/sale": showcase_pages.fake_shop("shop.test")["/"]}, max_pages=2)
    assert (Case.objects.get().problem, Case.objects.get().url) == ("fake_shop", "http://shop.test/")
    assert [page.url for page in pages_of(Case.objects.get())] == ["http://shop.test/sale"]


@pytest.mark.parametrize("protocol", ["", "web", "content"])
def test_opt_outs_hold_before_and_during_a_crawl(crawler, protocol):
    OptOut.objects.create(domain="www.shop.test", protocol=protocol)
    crawl = crawler.crawl({"/": linking("http://www.shop.test/")})
    assert results(crawl) == {"/": "200", "http://www.shop.test/": "opted out"}
    crawler.start()
    OptOut.objects.create(domain="shop.test", protocol=protocol)
    crawler.work()
    assert (Crawl.objects.last().ending, len(crawler.paths)) == ("opted_out", 2)
    with pytest.raises(steering.InvalidCrawl, match="opted out"):
        crawler.start()


@pytest.mark.parametrize(
    "url", ["", "ftp://shop.test/", "mailto:a@shop.test", "not a url", "http://127.0.0.1/", "shop.test/" + "x" * 3000]
)
def test_a_bad_url_is_refused(db, url):
    with pytest.raises(steering.InvalidCrawl, match="cannot be crawled"):
        steering.start(url, "test")


def test_an_expired_crawl_does_not_go_on_or_stand_in_the_way(crawler):
    old = crawler.start(ring(1))
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert crawler.revive() == []
        assert list(Crawl.objects.all()) == [old]
        new = crawler.start()
    assert (list(Crawl.objects.all()), todo.queue_of(old)) == ([new], None)


def test_a_crawled_page_joins_the_index_of_indicators(crawler):
    crawler.crawl({"/": linking("/pay"), "/pay": linking("tel:+31201234567")})
    [carrier], _ = index.look_up([Indicator("phone", "+31201234567")])
    assert carrier.url.endswith("shop.test/pay")
