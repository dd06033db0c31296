import threading
import time
from dataclasses import replace
from email.utils import formatdate
from itertools import pairwise

import pytest

from demo.practice import Misbehaviour, PracticeDomain, Reply, addresses, html, redirect
from scans.probes.connector import Outage
from scans.probes.contract import Done, Failed, Visit, Waiting
from scans.probes.tls import Trust
from scans.probes.web import cache, coordinator, downloader, scheduler, transfer
from scans.probes.web.fetch import Errand, fetch_urls
from scans.probes.web.probe import probe_web
from tests.scans.probes.web.scanning import Scan, assert_orderly, rests, scan, scan_all, target, urls_asked
from tests.support.probes import MemoryGate, run_to_end

CLOCK_SLACK = 0.005


def small(name, **pages):
    """A site with one origin."""
    pages = {"/": html("Home")} | {f"/{path.replace('_', '.')}".replace("/home", "/"): v for path, v in pages.items()}
    return PracticeDomain(name, addresses=[addresses.HTTP_ONLY], www=False, pages=pages)


def test_the_delay_is_kept_by_waiting_and_changes_no_result(practice, practice_context):
    practice.add(PracticeDomain("a.test", canonical="https://www.a.test"))
    slow = scan(practice_context, delay=0.1)
    assert min(rests(practice, "a.test")) >= 0.1 - CLOCK_SLACK
    assert_orderly(practice)
    assert urls_asked(practice)[:4] == [
        f"{origin}{path}" for path in ("/robots.txt", "/") for origin in ("http://a.test", "https://www.a.test")
    ]
    quick = scan(practice_context)
    assert (slow.web.routes, slow.done.pages[0].body) == (quick.web.routes, quick.done.pages[0].body)
    handed_over = [fingerprint for outcome in slow.outcomes for fingerprint in outcome.certificates]
    assert sorted(handed_over) == sorted(quick.done.certificates)


def test_a_call_returns_in_place_of_sleeping(practice, practice_context):
    practice.add(small("a.test"))
    context = replace(practice_context, delay=600)
    first = target(context, "a.test")
    (waiting,) = probe_web(context, [first])
    assert 500 < waiting.seconds <= 600
    (again,) = probe_web(context, [replace(first, state=waiting.state)])
    (unreadable,) = probe_web(context, [replace(first, state=b"from another version")])
    assert min(again.seconds, unreadable.seconds) > 500
    assert len(practice.requests) == 1


def test_the_largest_crawl_delay_of_a_site_holds_for_all_its_origins_and_workers(practice, practice_context):
    delays = {
        "http://a.test/robots.txt": "User-agent: *\nCrawl-delay: 0.15",
        "/robots.txt": "User-agent: *\nCrawl-delay: 0.01",
    }
    practice.add(PracticeDomain("a.test", pages={"/": "", "/x": "", **delays}))
    assert scan(practice_context, delay=600).web.crawl_delay == 0.15
    practice.add(small("b.test", home=redirect("https://www.a.test/x")))
    scan(practice_context, "b.test")  # reads only the robots.txt that asks for less
    assert min(rests(practice, "a.test")) >= 0.15 - CLOCK_SLACK
    assert practice_context.gate.crawl_delays["a.test"] == 0.15


def test_a_crawl_delay_that_was_withdrawn_is_forgotten(practice, practice_context):
    practice.add(PracticeDomain("a.test", canonical="https://a.test"))
    gate = practice_context.gate
    gate.claim(["a.test"], 0, 1)
    gate.release({"a.test": Visit(time.monotonic() - 90000, 86400)})
    assert (scan(practice_context).status, gate.crawl_delays["a.test"]) == ("ok", None)


def test_a_delay_beyond_the_time_budget_defers(practice, practice_context):
    practice.add(small("a.test", robots_txt="User-agent: *\nCrawl-delay: 86400"))
    assert [scan(practice_context).status for _ in range(2)] == ["deferred"] * 2
    assert urls_asked(practice) == ["http://a.test/robots.txt"]


def test_time_spent_waiting_for_a_worker_is_not_the_sites(practice, practice_context, time_machine):
    practice.add(small("a.test"))
    context = replace(practice_context, delay=0.1, gate=MemoryGate())
    first = target(context, "a.test")
    (waiting,) = probe_web(context, [first])
    time_machine.move_to(time.time() + 7200)
    assert Scan(run_to_end(probe_web, context, [replace(first, state=waiting.state)])["a.test"]).status == "ok"


def test_retry_after_is_honoured_by_all_workers(practice, practice_context):
    practice.add(
        PracticeDomain("a.test", www=False, pages={"http://a.test/": Reply("", 429, [("Retry-After", "1")])}),
        PracticeDomain("b.test", pages={"/": Reply("", 503, [("Retry-After", "7200")])}),
    )
    results = scan_all(practice_context, ["a.test", "b.test"])
    assert rests(practice, "a.test")[1] >= 1 - CLOCK_SLACK
    assert [route.end for route in results["b.test"].web.routes] == ["reply", "deferred", "deferred", "deferred"]
    assert practice_context.gate.claim(["b.test"], 0, 1)["b.test"].wait > 7000


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("5", 5), (formatdate(1060, usegmt=True), 60), (formatdate(0), 0), ("9" * 30, 86400), ("²", 0), ("", 0)],
)
def test_retry_after_values(value, seconds):
    assert transfer.retry_after(value, 1000) == seconds


def test_two_workers_keep_the_delay_at_a_redirect_target(practice, practice_context):
    class LockedGate(MemoryGate):
        lock = threading.Lock()

        def claim(self, *arguments):
            with self.lock:
                return super().claim(*arguments)

        def release(self, visits):
            with self.lock:
                super().release(visits)

    names = [f"d{n}.test" for n in range(4)]
    practice.add(*(small(name, home=redirect(f"http://park.test/?{name}")) for name in names), small("park.test"))
    context = replace(practice_context, delay=0.1, gate=LockedGate())
    halves = [[target(context, name) for name in names[start::2]] for start in (0, 1)]
    workers = [threading.Thread(target=run_to_end, args=(probe_web, context, half)) for half in halves]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(rests(practice, "park.test")) == 4
    assert min(rests(practice, "park.test")) >= 0.1 - CLOCK_SLACK
    assert_orderly(practice)


def test_a_redirect_target_is_fetched_once_but_its_own_scan_is_fresh(practice, practice_context):
    names = [f"d{n}.test" for n in range(4)]
    practice.add(*(small(name, home=redirect("https://park.test/")) for name in names), PracticeDomain("park.test"))
    results = scan_all(practice_context, names[:3]) | scan_all(practice_context, names[3:])
    assert_orderly(practice)
    for result in results.values():
        assert result.done.pages[0].body == html("Home").encode()
        assert set(result.web.final.tls.chain) == set(result.done.certificates)
    assert sum(result.web.final.shared for result in results.values()) == 3
    assert not any(each.shared for each in scan(practice_context, "park.test").web.exchanges)


def test_a_shared_failure_is_soon_forgotten(practice, practice_context, monkeypatch):
    practice.add(small("a.test", home=redirect("http://b.test/")), small("b.test", home=Reply("", 502)))
    assert scan(practice_context).status == "error"
    practice.add(small("b.test"))
    assert scan(practice_context).status == "error"
    monkeypatch.setattr(cache, "FAILURE_SECONDS", 0)
    assert scan(practice_context).status == "ok"
    assert urls_asked(practice).count("http://b.test/robots.txt") == 1


def test_the_end_of_a_long_line_is_deferred_with_its_target_on_record(practice, practice_context):
    quick = "User-agent: *\nCrawl-delay: 0"
    names = [f"d{letter}.test" for letter in "abcdef"]
    practice.add(*(small(name, home=redirect(f"http://park.test/?{name}"), robots_txt=quick) for name in names))
    practice.add(small("park.test"))
    context = replace(practice_context, delay=1000)
    suspects = [target(context, name, urls=[f"http://{name}/"]) for name in names]  # which no sample stands for
    deferred = [Scan([outcome]) for outcome in probe_web(context, suspects) if isinstance(outcome, Done)]
    assert [result.status for result in deferred] == ["deferred"] * 3
    assert all(result.web.main_route.urls[-1].startswith("http://park.test/?d") for result in deferred)


def test_a_long_delay_that_arrives_as_the_call_ends_is_not_waited_for(practice, practice_context, monkeypatch):
    monkeypatch.setattr(coordinator, "CALL_SECONDS", 0.2)
    practice.add(small("a.test", robots_txt=Reply("User-agent: *\nCrawl-delay: 86400", delay=0.25)))
    assert Scan(probe_web(practice_context, [target(practice_context, "a.test")])).status == "deferred"


def test_the_time_budget_adds_up_over_a_sites_delays(practice, practice_context):
    practice.add(PracticeDomain("a.test"))
    ends = [route.end for route in scan(practice_context, delay=0.4, time_budget=0.5).web.routes]
    assert (ends[0], ends[-1]) == ("reply", "deferred")


@pytest.mark.parametrize("longest_wait", [4, 0.01], ids=["within a call", "across calls"])
def test_the_address_rate_is_kept(practice, practice_context, monkeypatch, longest_wait):
    monkeypatch.setattr(scheduler, "MAX_BOOKING_WAIT", longest_wait)
    practice.add(*(small(f"d{n}.test") for n in range(6)))
    context = replace(practice_context, gate=MemoryGate(address_rate=20))
    targets = [target(practice_context, name) for name in practice.domains]
    before = time.time()
    assert all(Scan(each).status == "ok" for each in run_to_end(probe_web, context, targets).values())
    starts = sorted(request.started_at for request in practice.requests)
    assert len(starts) == 12
    assert all(start - before >= number / 20 - CLOCK_SLACK for number, start in enumerate(starts))


def test_a_hanging_server_holds_up_no_other(practice, practice_context):
    others_done = threading.Event()

    def stall(_):
        others_done.wait(20)
        return html("Late")

    def last(_):
        others_done.set()
        return html("Home")

    practice.add(small("slow.test", robots_txt=stall))
    practice.add(PracticeDomain("b.test", pages={"/": html("Home"), "https://www.b.test/": last}))
    scan_all(practice_context, ["slow.test", "b.test"], connector=practice.connector(30), delay=0.01)
    stalled = next(request for request in practice.requests if request.host == "slow.test")
    assert all(each.started_at < stalled.ended_at for each in practice.requests if "b.test" in each.host)


def test_both_ports_of_a_host_that_drops_packets_are_waited_for_at_once(practice, practice_context, monkeypatch):
    connector, both_dialled = practice.connector(), threading.Barrier(2)

    def drop(*_, **__):
        both_dialled.wait(20)
        raise TimeoutError

    practice.add(PracticeDomain("a.test"))
    monkeypatch.setattr(downloader, "_SLOW_CONNECT", 0)
    monkeypatch.setattr(connector, "open", drop)
    result = scan(practice_context, connector=connector)
    assert (result.status, len(result.web.exchanges)) == ("unreachable", 2)


def test_a_call_is_bounded_and_the_next_goes_on(practice, practice_context, monkeypatch):
    monkeypatch.setattr(coordinator, "CALL_SECONDS", 0.2)
    practice.add(small("a.test", robots_txt=Reply("", delay=0.25)))
    result = scan(practice_context)
    assert (type(result.outcomes[0]), result.outcomes[0].seconds, result.status) == (Waiting, 0, "ok")
    assert_orderly(practice)


def test_nothing_starts_after_the_checkpoint_says_stop(practice, practice_context):
    practice.add(small("a.test"))
    context = replace(practice_context, checkpoint=lambda: False)
    (outcome,) = probe_web(context, [target(practice_context, "a.test")])
    assert (type(outcome), practice.requests) == (Waiting, [])


def test_our_outage_is_recorded_against_nobody(practice, practice_context, monkeypatch):
    def no_uplink(*_):
        raise Outage("no uplink")

    practice.add(small("a.test", home=Misbehaviour.RESET))
    first = target(practice_context, "a.test")
    with monkeypatch.context() as patch:
        patch.setattr(downloader, "check_uplink", no_uplink)
        (waiting,) = probe_web(practice_context, [first])
        with pytest.raises(Outage):
            probe_web(practice_context, [replace(first, state=waiting.state)])
    assert not practice_context.gate.held
    practice.add(small("a.test"))
    assert Scan(probe_web(practice_context, [replace(first, state=waiting.state)])).status == "ok"
    assert urls_asked(practice).count("http://a.test/robots.txt") == 1


def test_an_unreadable_ca_bundle_is_our_outage(practice, practice_context, tmp_path):
    practice.add(PracticeDomain("a.test", addresses=[addresses.WEB], canonical="https://a.test"))
    with pytest.raises(Outage, match="CA bundle"):
        context = replace(practice_context, trust=Trust(str(tmp_path / "missing.pem")))
        first = target(context, "a.test")
        probe_web(context, [replace(first, state=probe_web(context, [first])[0].state)])


def test_one_crash_fails_one_domain(practice, practice_context, monkeypatch):
    def perform(context, started):
        if started.request.site == "a.test":
            raise KeyError("words from a page")
        return transfer.perform(context, started)

    monkeypatch.setattr(downloader, "perform", perform)
    practice.add(small("a.test"), small("b.test"))
    results = scan_all(practice_context, ["a.test", "b.test"])
    assert results["a.test"].outcomes == [Failed("zonewatch failed with KeyError")]
    assert results["b.test"].status == "ok"


def test_only_the_calling_thread_uses_the_gate(practice, practice_context):
    threads = set()

    class WatchedGate(MemoryGate):
        def reserve(self, requests):
            threads.add(threading.get_ident())
            return super().reserve(requests)

    practice.add(
        small("a.test", home=redirect("http://b.test/")), PracticeDomain("b.test", dns_faults={"@ A": "servfail"})
    )
    assert scan(practice_context, gate=WatchedGate(), connector=practice.connector()).status == "unreachable"
    assert threads == {threading.get_ident()}


def test_given_urls_are_fetched_as_politely_and_robots_txt_is_remembered(practice, practice_context):
    practice.add(small("a.test", old=redirect("/new"), robots_txt="User-agent: *\nDisallow: /no"))
    context, results = replace(practice_context, delay=0.05), []
    for path in ("/", "/old", "/no"):
        (outcome,) = fetch_urls(context, [Errand(f"http://a.test{path}")])
        while isinstance(outcome, Waiting):
            time.sleep(outcome.seconds)
            (outcome,) = fetch_urls(context, [Errand(f"http://a.test{path}", outcome.state)])
        results.append(outcome)
    page, moved, denied = results
    assert (page.document.body, moved.location) == (html("Home").encode(), "http://a.test/new")
    assert [(each.end, len(each.exchanges)) for each in results] == [("reply", 2), ("reply", 1), ("robots_denied", 0)]
    assert denied.document is None
    assert all(b.started_at - a.ended_at >= 0.05 - CLOCK_SLACK for a, b in pairwise(practice.requests))
    assert_orderly(practice)
