"""Many sites at one address, and many domains that lead to one site."""

import time
from dataclasses import replace
from string import ascii_lowercase

import pytest

from demo.practice import PracticeDomain, Reply, addresses, html, redirect
from scans.probes.contract import Interim, Waiting
from scans.probes.names import owner_of
from scans.probes.web.probe import probe_web
from scans.probes.web.sampling import group_of
from tests.scans.probes.web.scanning import scan_all, target
from tests.scans.probes.web.test_politeness import small
from tests.support.probes import MemoryGate

NAMES = [f"{first}{second}q.test" for first in "xz" for second in ascii_lowercase]
CONTENT = ("web", "content")
GALLERY = html("Gallery", "".join(f'<img src="/{n}.png">' for n in range(5)))


def for_sale(request):
    name = next((name for name in NAMES if name[:3] in request.url), "this name")
    return html(f"{name} is for sale", f"<p>Buy {name} for {len(request.url)} euros. Make an offer today.</p>")


def lead_to(practice, url, paths="*"):
    for number, name in enumerate(NAMES):
        pages = {paths: redirect(url.format(name=name, label=name[:3], number=number))}
        practice.add(PracticeDomain(name, addresses=[addresses.HTTP_ONLY], pages=pages))


def requests_to(practice, site):
    return [request for request in practice.requests if request.host.endswith(site)]


@pytest.mark.parametrize(
    ("url", "paths"),
    [
        ("https://seller.test/?domain={name}", "*"),
        ("https://seller.test/buy/{name}", "/"),
        ("https://seller.test/lot/{number}/view", "*"),
        ("https://{label}.seller.test/", "*"),
        ("http://seller.test/?domain={name}", "/"),
    ],
)
def test_a_seller_is_sampled_by_all_batches_together(practice, practice_context, url, paths):
    lead_to(practice, url, paths)
    canonical = "https://www.seller.test" if url.startswith("http:") else ""
    hosts = [f"{name[:3]} A {addresses.WEB}" for name in NAMES]
    practice.add(PracticeDomain("seller.test", records=hosts, pages={"*": for_sale}, canonical=canonical))
    results = scan_all(practice_context, NAMES[:40], CONTENT[:1]) | scan_all(practice_context, NAMES[40:], CONTENT)
    assert len(requests_to(practice, "seller.test")) <= 20
    last = results[NAMES[-1]]
    assert (last.web.main_route.end, last.web.sample_status) == ("sampled", 200)
    assert b"is for sale" in last.done.pages[0].body
    assert (last.documents, last.done.facts["content"].missed) == ([], "sampled")
    assert not any(name[:3] in repr(last.web) for name in NAMES[:-1])


def test_a_platform_whose_pages_differ_is_not_sampled(practice, practice_context):
    def own_page(request):
        return html("Platform", " ".join(f"{request.path[1:4]}{letter}" for letter in ascii_lowercase))

    lead_to(practice, "https://platform.test/{label}", "/")
    practice.add(PracticeDomain("platform.test", pages={"*": own_page}))
    results = scan_all(practice_context, NAMES[:24])
    assert all(f"{name[:3]}a".encode() in result.done.pages[0].body for name, result in results.items())


def test_a_reported_domain_and_another_kind_of_url_get_their_own_page(practice, practice_context):
    lead_to(practice, "https://seller.test/?domain={name}")
    practice.add(
        PracticeDomain("seller.test", pages={"*": for_sale}), small("a.test", home=redirect("//seller.test/a/b"))
    )
    scan_all(practice_context, NAMES[:12])
    results = scan_all(practice_context, NAMES[-1:], urls=[f"http://{NAMES[-1]}/login"])
    results |= scan_all(practice_context, ["a.test"])
    assert [result.web.main_route.end for result in results.values()] == ["reply", "reply"]


def test_the_customers_of_a_shared_suffix_are_sites_of_their_own():
    owners = [owner_of(host) for host in ("a.wixsite.com", "www.b.wixsite.com", "www.wixsite.com", "www.shop.co.uk")]
    assert owners == ["a.wixsite.com", "b.wixsite.com", "wixsite.com", "shop.co.uk"]
    assert group_of("https://a.wixsite.com/", "a.test") != group_of("https://b.wixsite.com/", "b.test")


def test_waiting_at_a_busy_address_defers_no_page(practice, practice_context):
    practice.add(*(small(name, home=GALLERY) for name in NAMES[:12]))
    results = scan_all(practice_context, NAMES[:12], gate=MemoryGate(address_rate=40), delay=0.01, time_budget=0.3)
    assert {result.status for result in results.values()} == {"ok"}


def test_pages_are_handed_over_before_any_asset_is_fetched(practice, practice_context):
    practice.add(small("a.test", home=GALLERY))
    (interim,) = probe_web(practice_context, [target(practice_context, "a.test", CONTENT)])
    assert isinstance(interim, Interim)
    assert interim.result.pages[0].body == interim.result.documents[0].body == GALLERY.encode()
    assert [request.path for request in practice.requests] == ["/robots.txt", "/"]


def test_assets_give_way_to_pages_in_a_batch_and_to_other_workers(practice, practice_context):
    practice.add(*(small(name, home=GALLERY) for name in NAMES[:7]))
    context = replace(practice_context, gate=MemoryGate(address_rate=20))
    early, *late = [target(context, name, CONTENT) for name in NAMES[:7]]
    early = replace(early, state=probe_web(context, [early])[0].state)
    context.gate.reserve({addresses.HTTP_ONLY: 2000})
    (waiting,) = probe_web(context, [early])
    assert isinstance(waiting, Waiting)
    assert context.gate.free_at[addresses.HTTP_ONLY] <= time.monotonic() + 100.1  # it booked nothing

    context.gate.free_at.clear()
    probe_web(context, [early, *late])
    paths = [request.path for request in practice.requests]
    assert paths[:9].count("/") >= 2 and not any(path.endswith(".png") for path in paths[:8])


@pytest.mark.parametrize(
    ("reply", "told"),
    [(Reply("", 429), True), (Reply("", 503, [("Retry-After", "1")]), True), (Reply("", 503), False)],
)
def test_the_gate_hears_of_sites_that_ask_us_to_slow_down(practice, practice_context, reply, told):
    practice.add(*(small(name, home=reply) for name in NAMES[:3]))
    scan_all(practice_context, NAMES[:3])
    heard = {site for _, sites, _ in practice_context.gate.throttling for site in sites}
    assert heard == (set(NAMES[:3]) if told else set())


def test_a_few_such_sites_among_many_say_nothing_about_their_address(practice, practice_context):
    practice.add(*(small(name, home=Reply("", 429, delay=0.5)) for name in NAMES[:3]), *map(small, NAMES[3:30]))
    scan_all(practice_context, NAMES[:30], connector=practice.connector(20))
    assert practice_context.gate.throttling == []
