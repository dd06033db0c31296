import pytest
from playwright.sync_api import expect

from abuse.models import Case
from demo.practice import PracticeDomain, showcase_pages
from tests.support.inline_worker import work_until_idle
from tests.support.sites import BAKERY, LIBRARY

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]

KIT = """<script src="https://cdn.kit.example/k.js"></script><script src="https://code.jquery.com/j.js"></script>
<p>Cl&eacute;ared by <b>SafeGate</b> &lt;img src=x onerror="window.hacked=1"&gt;</p>"""


def test_from_a_confirmed_case_to_a_hunt_to_a_rule_to_a_new_case(page, live_server, staff, practice, scanner):
    practice.add(
        PracticeDomain("florist.test", pages={"/": showcase_pages.phishing("PayPal") + KIT}),
        PracticeDomain("quiet.test", pages={"/": LIBRARY + KIT}),
        PracticeDomain("bakery.test", pages={"/": BAKERY}),
        PracticeDomain("later.test", pages={"/": BAKERY + KIT}),
    )
    scanner.scan("florist.test", "quiet.test", "bakery.test", max_assets=0)
    assert [case.domain.name for case in Case.objects.all()] == ["florist.test"]
    analyst = staff("abuse analyst")
    analyst.set_password("password")
    analyst.save()
    page.goto(f"{live_server.url}/admin/abuse/case/")
    page.fill("#id_username", analyst.username)
    page.fill("#id_password", "password")
    page.click("input[type=submit]")

    page.click("text=florist.test")
    case_url = page.url
    page.click("text=Confirm abuse")
    page.goto(case_url)
    expect(page.locator(".summary")).to_contain_text("confirmed")
    expect(page.locator("#related")).to_contain_text("Same script host cdn.kit.example")
    page.check("[value='script_host:cdn.kit.example']")
    page.click("[value='Hunt…']")
    page.fill("#id_text", "cléared by safegate")
    page.click("[value=Hunt]")
    expect(page.locator("progress")).to_be_visible()
    work_until_idle()
    expect(page.locator("#outcome")).to_contain_text("2 domains.", timeout=20_000)
    expect(page.locator("mark").first).to_have_text("Cléared by SafeGate")
    expect(page.locator("#matches")).to_contain_text("<img src=x")
    assert page.evaluate("window.hacked") is None

    page.click("text=Save as a standing rule")
    page.fill("#id_name", "SafeGate kit")
    page.select_option("#id_abuse", "phishing")
    page.click("[value='Save and preview']")
    expect(page.locator("#matches")).to_contain_text("quiet.test")
    page.click("[value='Turn on']")
    expect(page.locator(".messagelist")).to_contain_text("The rule is on")
    rule_url = page.url

    scanner.scan("later.test", "bakery.test", max_assets=0)
    page.goto(f"{live_server.url}/admin/abuse/case/")
    expect(page.locator("#result_list")).not_to_contain_text("bakery.test")
    page.click("text=later.test")
    expect(page.locator("#reasons")).to_contain_text("SafeGate kit")
    expect(page.locator("#reasons")).to_contain_text("Cléared by SafeGate")
    page.click("text=Confirm abuse")
    page.goto(rule_url)
    expect(page.locator("#precision")).to_contain_text("100%")
