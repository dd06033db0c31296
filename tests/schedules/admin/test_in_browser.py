import pytest
from playwright.sync_api import expect

from demo.practice import PracticeDomain
from pipeline import dispatch
from schedules.models import Category
from schedules.operations import controls, hosts
from schedules.planning import schedule_table

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]


def test_the_front_page_shows_one_menu_and_none_that_vanishes_while_it_loads(admin_page):
    page, menu = admin_page, admin_page.get_by_role("navigation", name="All pages")
    expect(menu).to_be_hidden()
    page.get_by_role("button", name="Toggle navigation").click()
    expect(menu).to_be_visible()
    page.get_by_role("button", name="Toggle navigation").click()
    page.route("**/nav_sidebar.js", lambda route: route.abort())
    page.reload()
    expect(menu).to_be_hidden()
    page.set_viewport_size({"width": 400, "height": 800})
    expect(menu).to_be_visible()


def test_editing_the_schedule(admin_page, add_domains):
    page = admin_page
    add_domains("bank.test")
    page.get_by_role("link", name="Schedule", exact=True).click()
    page.get_by_role("link", name="Add a category").click()
    page.fill("#id_name", "Banks")
    page.fill("#id_names", "Bank.test")
    page.click("[name=_save]")
    page.get_by_label("Banks, web").fill("12h")
    page.get_by_label("Others, smtp").fill("sometimes")
    page.click("text=Save the schedule")
    expect(page.locator(".errorlist")).to_contain_text("Write a number of days")
    page.get_by_label("Others, smtp").fill("never")
    page.click("text=Save the schedule")

    expect(page.get_by_label("Banks, web")).to_have_value("12 hours")
    table = {category.name: row for category, row in schedule_table().items()}
    assert (table["Banks"]["web"], table["Others"]["smtp"], table["Others"]["web"]) == (0.5, None, 7)
    assert Category.objects.get(name="Banks").members.get().domain.name == "bank.test"


def test_pausing_and_resuming(admin_page, scanner, practice, add_domains):
    page = admin_page
    practice.add(PracticeDomain("a.test"))
    add_domains("a.test")
    scanner.approve()
    page.get_by_role("button", name="Pause everything").click()
    expect(page.locator("#scanning")).to_contain_text("admin paused everything")
    hosts.heartbeat("", 1)
    assert dispatch.dispatch() == []

    page.get_by_role("button", name="Pause smtp").click()
    page.get_by_role("button", name="Resume everything").click()
    expect(page.get_by_role("button", name="Pause everything")).to_be_visible()
    scanner.tick()
    scans = scanner.record("a.test")["scans"]
    assert (scans["web"]["status"], scans["smtp"]["status"]) == ("done", "not_scanned")
    page.get_by_role("button", name="Resume smtp").click()
    expect(page.get_by_role("button", name="Pause smtp")).to_be_visible()
    assert controls.paused_scopes() == set()


def test_a_token_is_made_and_revoked_and_the_documentation_loads(admin_page, live_server):
    page, asked = admin_page, []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{live_server.url}/admin/core/token/add/")
    page.fill("#id_name", "notebook")
    page.click("text=Make the token")
    headers = {"Authorization": f"Bearer {page.inner_text('#secret')}"}
    page.get_by_role("link", name="API's documentation").click()
    expect(page.get_by_text("Start Run")).to_be_visible(timeout=30_000)
    assert all(url.startswith((live_server.url, "data:")) for url in asked)
    assert page.request.get(f"{live_server.url}/api/v1/runs", headers=headers).status == 200
    page.goto(f"{live_server.url}/admin/core/token/")
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator(".field-state")).to_have_text("revoked")
    assert page.request.get(f"{live_server.url}/api/v1/runs", headers=headers).status == 401
