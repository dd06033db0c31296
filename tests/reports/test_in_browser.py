from datetime import timedelta

import pytest
from django.utils import timezone

from reports.counts.snapshots import take_snapshot

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]


def fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    fits = page.evaluate("document.documentElement.scrollWidth <= 375")
    page.set_viewport_size({"width": 1366, "height": 900})
    return fits


def test_filter_then_click_through_to_one_version_and_publish(admin_page, live_server, labelled):
    page, old = admin_page, {"content.cms": "wordpress", "content.cms_version": "5.2", "dns.status": "ok"}
    wanted = labelled(2, old, registrar="Alder")
    labelled(3, old | {"content.cms_version": "6.4"}, registrar="Alder")
    labelled(4, old, registrar="Alder", zone="example")
    take_snapshot(timezone.now().date() - timedelta(7))
    labelled(20, old, registrar="Birch")
    page.goto(f"{live_server.url}/admin/reports/snapshot/")
    count = page.locator("[id='content.cms'] td.count").first
    assert count.inner_text() == "29"
    page.get_by_label("Zone").select_option(label="test")
    page.get_by_label("Registrar").select_option("Alder")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**registrar=Alder**")
    assert count.inner_text() == "5"
    assert page.locator("polyline").count() and fits_a_phone(page)
    page.get_by_role("link", name="Versions of wordpress").click()
    page.get_by_role("link", name="5.2").locator("svg").click()
    page.wait_for_selector("#result_list")
    assert page.locator("#result_list tbody th").all_inner_texts() == [each.name for each in wanted]

    page.goto(f"{live_server.url}/admin/reports/publication/")
    page.get_by_role("button", name="Turn on").click()
    page.wait_for_selector(".badge.good")
    page.context.clear_cookies()
    page.get_by_role("link", name="/statistics/").click()
    assert count.inner_text() == "30"
    assert fits_a_phone(page)


def test_walk_the_map_and_go_back_in_time(admin_page, live_server, labelled, sighted):
    page, domains, then = admin_page, labelled(150), timezone.now() - timedelta(10)
    sighted([each.name for each in domains], {"ns.big.example": "192.0.2.1"}, at=then)
    sighted(domains[0].name, {"ns.small.example": "198.51.100.1"})

    def walk(text):
        with page.expect_navigation():
            page.locator(".graph .box", has_text=text).click()

    page.goto(f"{live_server.url}/admin/scans/domain/{domains[0].pk}/change/")
    page.get_by_role("link", name="Show on the map").click()
    assert page.locator(".graph .needs span").inner_text() == "ns.small.example"
    page.get_by_label("As it was on").fill(str(then.date()))
    page.get_by_role("button", name="Show").click()
    walk("192.0.2.1")
    assert "150 domains" in page.inner_text("#what-depends")
    walk("ns.big.example")
    assert page.locator(".graph .box").count() == 9 and fits_a_phone(page)
    # Each edge starts at the middle of its box.
    starts = page.eval_on_selector_all(
        ".edges.centre path",
        "paths => paths.map(p => p.ownerSVGElement.getBoundingClientRect().top + p.getPointAtLength(0).y)",
    )
    boxes = [box.bounding_box() for box in page.locator(".users .box").all()]
    assert starts == pytest.approx([box["y"] + box["height"] / 2 for box in boxes], abs=1)
    walk("150 in all")
    page.get_by_role("link", name="Next").click()
    page.wait_for_url("**after=**")
    assert page.locator("#dependents tbody tr").count() == 50
