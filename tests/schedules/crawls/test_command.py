import json
import re
import signal
import time

import pytest
from django.core.management import CommandError, call_command
from redis import Redis

from demo.practice import PracticeDomain
from schedules.models import Crawl
from schedules.operations import controls
from tests.schedules.crawls.conftest import linking, rests, ring
from tests.support.servers import wait_until


def paths(practice):
    return sorted(request.path for request in practice.requests)


def test_a_crawl_outlives_ctrl_c_and_a_kill_and_needs_no_grpc(practising, practice):
    pages = ring(3) | {"/": linking("/0", title="Shop \x1b[2J")}
    practice.add(PracticeDomain("shop.test", pages=pages))
    (practising.folder / "grpc.py").write_text("raise ImportError('the extra is not installed')")  # the working folder

    first = practising.start("crawl", "shop.test", "--delay", 1.5)
    wait_until(lambda: "/" in paths(practice), "the front page")
    first.send_signal(signal.SIGINT)
    assert first.wait(60) == 1
    assert "Run the same command again" in first.err.read_text()
    second = practising.start("crawl", "shop.test")
    wait_until(lambda: "/0" in paths(practice), "the second page")
    # The site's name is looked up for the next page only when this one has been stored.
    wait_until(lambda: practice.queries[-1].at > practice.requests[-1].started_at, "the next lookup")
    time.sleep(0.3)
    second.kill()
    second.wait()
    assert min(rests(practice.requests)) > 1.49
    last = practising.run("crawl", "http://shop.test/", "--delay", 0)

    assert "Going on with crawl 1" in last.stderr
    assert paths(practice) == sorted([*pages, "/robots.txt"])
    assert "200  http://shop.test/2  Page\n" in last.stdout
    assert "stored 4 pages" in last.stdout
    assert "\x1b" not in last.stdout


def refusal(*arguments):
    with pytest.raises(CommandError) as caught:
        call_command("crawl", *arguments)
    return f"{caught.value.returncode}: {caught.value}"


def test_wrong_usage_a_pause_and_a_dead_resolver_start_nothing(scanner, practice):
    assert refusal("ftp://shop.test/").startswith("2: the URL cannot be crawled")
    assert refusal("shop.test", "--max-pages", 0).startswith("2: most pages")
    practice.stop_resolver()
    assert re.match("1: .*resolver", refusal("shop.test"))
    controls.pause("content", "test")
    assert refusal("shop.test").startswith("1: content scans are paused")
    assert not Crawl.objects.exists()


@pytest.mark.full
def test_two_workers_crawl_a_looping_site_each_page_once_and_keep_the_delay(cluster, practising, practice):
    pages = ring(14)
    practice.add(PracticeDomain("shop.test", pages=pages))
    # Each has a host name of its own, which its user agent shows to the server.
    for name in ("one", "two"):
        cluster.start("worker", "--concurrency", 1, env={"ZONEWATCH_HOST_NAME": name})
    with Redis.from_url(cluster.env["ZONEWATCH_BROKER_URL"].replace("redis+socket", "unix")) as broker:
        # Each listens twice, the second time for its express queues.
        wait_until(lambda: [each["cmd"] for each in broker.client_list()].count("brpop") == 4, "both workers")

    listed = cluster.run("crawl", "shop.test", "--delay", 0.3, "--json").stdout

    assert sorted(json.loads(line)["url"] for line in listed.splitlines()) == sorted(
        f"http://shop.test{path}" for path in pages
    )
    assert paths(practice) == sorted([*pages, "/robots.txt"])
    assert min(rests(practice.requests)) > 0.29
    assert len({request.user_agent for request in practice.requests}) == 2
