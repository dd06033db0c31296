import hashlib
import hmac
import json
import re
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from abuse import preview
from abuse.models import Case, CaseEvent, Disclosure, EvidencePage
from abuse.tasks.desk import send_queued
from demo.practice import PracticeDomain, showcase_pages
from scans.models import Domain
from tests.abuse.hostile import tricks
from tests.support.servers import wait_until
from tests.support.sites import (
    FAKE_SHOP,
)

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]

SECRET = "a-key-shared-with-the-csirt"
HONEST_COPY = f"{FAKE_SHOP}<p>Telephone 020-1234567</p>"  # enough for it not to be flagged


def provoke(page, frame):
    """Clicks what can be clicked, and waits for longer than the page's refresh would."""
    for selector in ("#link", "#button"):
        frame.locator(selector).click(force=True)
    page.wait_for_timeout(2300)


def test_from_flag_to_review_to_notice_to_hand_over(
    admin_page, live_server, practice, scanner, mail_server, start_receiver
):
    page, csirt, trap = admin_page, start_receiver(), start_receiver()
    # A scan would follow the refresh. In <noscript> it does not, while the preview, which runs no scripts, still could.
    markup = re.sub(r'<meta http-equiv="refresh".*?>', r"<noscript>\g<0></noscript>", tricks(trap.url))
    hostile = showcase_pages.phishing("PayPal").replace("</body>", markup + "</body>")
    practice.add(PracticeDomain("florist.test", pages={"/": hostile}))
    scanner.approve()
    assert scanner.scan("florist.test")["florist.test"]["labels"]["abuse.phishing"]
    Domain.objects.update(contact="owner@florist.test")

    page.goto(f"{live_server.url}/admin/abuse/recipient/add/")
    for field, value in {"name": "CSIRT", "url": csirt.url, "secret": SECRET, "ground": "Our agreement"}.items():
        page.fill(f"#id_{field}", value)
    page.select_option("#id_format", "webhook")
    page.click("[name=_save]")

    requests = []
    page.goto(f"{live_server.url}/admin/abuse/case/")
    page.context.on("request", lambda request: requests.append(request.url))
    page.click("text=florist.test")
    expect(page.locator("#reasons")).to_contain_text("PayPal")
    expect(page.locator("#dns")).to_contain_text("ns1.hosting.test")
    case_url, frame = page.url, page.frame_locator("iframe")
    expect(frame.locator("body")).to_contain_text("PayPal")
    provoke(page, frame)
    assert page.url == case_url and page.evaluate("window.hacked") is None
    assert page.frames[1].evaluate("origin") == "null"
    directly = page.context.new_page()
    directly.goto(stored_url := page.frames[1].url)
    provoke(directly, directly)
    assert (directly.url, directly.title(), directly.evaluate("origin")) == (stored_url, "Stored page", "null")
    assert trap.connections == []
    assert {url for url in requests if not url.startswith(f"{live_server.url}/static/")} == {case_url, stored_url}

    page.click("[value=Take]")
    page.locator("#urls input").press("Enter")
    page.select_option("#id_origin", "hacked")
    page.fill("#id_note", "A login form for someone else's brand.")
    page.click("text=Confirm abuse")
    page.click("#notices >> text=holder")
    previewed = page.text_content("pre.mail")
    page.click("[value=Send]")
    page.click("text=Hand over…")
    page.click("[value='Hand over']")
    send_queued()
    send_queued()

    assert mail_server.recipients == [["owner@florist.test"]]
    assert mail_server.received[0].get_content().splitlines() == previewed.splitlines()
    [posted] = csirt.requests
    signed = f"{posted.headers['Zonewatch-Timestamp']}.".encode() + posted.body
    assert posted.headers["Zonewatch-Signature"][7:] == hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
    assert (
        json.loads(posted.body).items() >= {"domain": "florist.test", "abuse": "phishing", "origin": "hacked"}.items()
    )
    page.reload()
    expect(page.locator("#notices .badge, #sending .badge")).to_have_text(["sent", "sent"])
    page.goto(f"{live_server.url}/admin/abuse/disclosure/")
    expect(page.locator("#result_list")).to_contain_text("Our agreement")
    assert Disclosure.objects.get().queued_by == Case.objects.get().owner.username == "admin"


def test_each_guard_holds_without_the_other(admin_page, live_server, scan_site, start_receiver, monkeypatch):
    page, trap = admin_page, start_receiver()
    scan_site("paypal-login.test", tricks(trap.url))
    url = f"{live_server.url}/admin/abuse/case/pages/{EvidencePage.objects.get().pk}/"
    with monkeypatch.context() as patch:
        patch.setattr(preview, "HEADERS", {})
        page.goto(url)
        provoke(page, page)
    assert trap.connections == []

    # A policy does not stop a browser from opening idle connections, which is why the markup is rewritten too.
    monkeypatch.setattr(preview, "render", preview.source_of)
    page.goto(url)
    page.wait_for_timeout(2300)
    assert trap.requests == [] and page.title() != "ran"

    monkeypatch.setattr(preview, "HEADERS", {})
    with suppress(Error):  # it navigates away
        page.goto(url)
    wait_until(lambda: {"/img", "/script-src"} <= {each.path for each in trap.requests}, "the trap to spring", 10)


def test_shops_are_ticked_and_decided_together(admin_page, live_server, scan_site):
    for number in range(4):
        scan_site(f"shop{number}.test", FAKE_SHOP if number < 3 else HONEST_COPY)
    page = admin_page
    page.goto(f"{live_server.url}/admin/abuse/case/")
    page.click("text=shop0.test")
    page.click("text=Near-identical page")
    page.get_by_label("Tick all").check()
    page.get_by_label("shop2.test").uncheck()
    expect(page.locator("[data-counts]")).to_have_text("2 ticked")
    page.get_by_label("shop1.test").press("Enter")  # this must not press the form's first button
    page.fill("#id_note", "The same template.")
    page.click("text=Confirm abuse")
    expect(page.locator(".messagelist")).to_contain_text("Confirmed 3 cases.")
    assert [case.domain.name for case in Case.objects.undecided()] == ["shop2.test"]
    assert CaseEvent.objects.filter(note="The same template.").count() == 3
