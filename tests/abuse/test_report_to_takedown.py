"""One incident from a mailed report to the monthly report, as two analysts work on it in Chromium."""

import csv
import hashlib
import hmac
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.utils import timezone
from playwright.sync_api import expect

from abuse.models import Case, Disclosure, NoticeSettings, Registrar, RegistryWebhook
from core.models import Alarm
from demo.practice import PracticeDomain, addresses, showcase_pages
from pipeline.periodic import registered_tasks
from tests.abuse.inbox.mails import mail
from tests.support.rdap import entity, network, rdap_server

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]

PATH = "/wp-content/uploads/secure/login.php"
KIT = f"https://florist.test{PATH}"
SECRET = "a key shared with the registry's system"
CLEAN = PracticeDomain("florist.test", pages=showcase_pages.small_firm("florist", "bouquets"))
HACKED = replace(CLEAN, pages={**CLEAN.pages, PATH: showcase_pages.phishing("PayPal")})
EVERYONE = ["abuse@hoster.test", "abuse@one.test", "owner@postbox.test"]


@pytest.fixture
def registry(scanner, add_domains, start_receiver):
    """Sets the desk up as its admin would, and gives the server that stands for the registry's system."""
    receiver = start_receiver()
    scanner.approve()
    registered_at = timezone.now() - timedelta(days=2000)
    add_domains("florist.test", contact="owner@postbox.test", registrar="Registrar One", registered_at=registered_at)
    Registrar.objects.create(name="Registrar One", address="abuse@one.test", language="nl")
    RegistryWebhook.objects.update(url=receiver.url, secret=SECRET)
    for name in ("first", "second"):
        User.objects.create_user(name, password="password", is_staff=True).groups.add(
            Group.objects.get(name="abuse analyst")
        )
    with rdap_server(f"{addresses.WEB}/32") as rdap:
        rdap.answers[addresses.WEB] = network(entity("abuse", "abuse@hoster.test"))
        NoticeSettings.objects.update(ask_rdap=True, rdap_bootstrap_url=rdap.url)
        yield receiver


@pytest.fixture
def wait(time_machine, scanner):
    """Moves the clock on, and then does what is due: the desk's periodic tasks, before and after the scans."""
    time_machine.move_to(timezone.now())
    desk_tasks = [spec for spec in registered_tasks() if spec.task.__module__.startswith("abuse.")]

    def wait(**time):
        time_machine.shift(timedelta(**time))
        for spec in desk_tasks:
            if not spec.after_scans:
                spec.task()
        scanner.tick()
        for spec in desk_tasks:
            if spec.after_scans:
                spec.task()

    return wait


@pytest.fixture
def sign_in(page, live_server):
    def sign_in(name, section=""):
        # A frame that loads without cookies is sent to the login page, and would replace the form's CSRF cookie.
        page.goto("about:blank")
        page.context.clear_cookies()
        page.goto(f"{live_server.url}/admin/")
        page.fill("#id_username", name)
        page.fill("#id_password", "password")
        page.click("input[type=submit]")
        if section:
            page.click(f"#nav-sidebar a:text-is('{section}')")

    return sign_in


def carry_out_step(page):
    page.click("text=Carry out the step…")
    page.click("input[value='Carry out']")


def told(mail_server):
    """Takes the mails that have arrived, by recipient."""
    mails = {to: message for [to], message in zip(mail_server.recipients, mail_server.received, strict=True)}
    assert len(mails) == len(mail_server.received)
    mail_server.recipients.clear()
    mail_server.received.clear()
    return mails


def signed_types(registry):
    for request in registry.requests:
        signed = request.headers["Zonewatch-Timestamp"].encode() + b"." + request.body
        signature = hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
        assert request.headers["Zonewatch-Signature"] == f"sha256={signature}"
    return [json.loads(request.body)["type"] for request in registry.requests]


@pytest.mark.timeout(600)
def test_from_a_mailed_report_to_the_monthly_report(page, sign_in, wait, practice, registry, mail_server, imap_server):
    # The report
    practice.add(HACKED)
    imap_server.deliver(mail(f"Our customers are being sent to {KIT}. Please take it down.", subject="PayPal phishing"))
    wait(minutes=1)
    sign_in("first", "Inbox")
    page.click("text=PayPal phishing")
    page.click("text=(florist.test)")
    case_url = page.url

    # Evidence and verdict
    expect(page.locator("#urls")).to_contain_text(KIT)
    expect(page.frame_locator("#page iframe").locator("body")).to_contain_text("PayPal")
    page.click("[value=Take]")
    page.click("summary:text('Attach evidence')")
    text_message = {"name": "sms.txt", "mimeType": "text/plain", "buffer": f"Your account is locked: {KIT}".encode()}
    page.set_input_files("#attach_file", text_message)
    page.fill("#attach_note", "The text message that a customer got.")
    page.click("[value=Attach]")
    expect(page.frame_locator("#page iframe").locator("body")).to_contain_text("Your account is locked")
    wait(hours=2)
    page.select_option("#id_origin", "hacked")
    page.click("text=Confirm abuse")
    page.goto(case_url)
    expect(page.locator("#verdict")).to_contain_text("Confirmed as phishing")
    expect(page.locator("#page .chosen")).to_contain_text("reported page")

    # Notices
    wait(minutes=1)
    assert not told(mail_server)
    carry_out_step(page)
    wait(minutes=1)
    notices = told(mail_server)
    assert sorted(notices) == EVERYONE
    assert all("/secure/login[.]php" in each.get_body().get_content() for each in notices.values())
    assert "broken into" in notices["owner@postbox.test"]["Subject"]
    assert sorted(Disclosure.objects.values_list("party", flat=True)) == ["hoster", "registrar"]

    # The reminder
    wait(hours=23)
    sign_in("first", "Cases")
    expect(page.get_by_text("1 step due")).to_have_count(0)
    wait(hours=1)
    page.reload()
    page.click("text=1 step due")
    page.click("#result_list >> text=florist.test")
    carry_out_step(page)
    wait(minutes=1)
    reminders = told(mail_server)
    assert sorted(reminders) == EVERYONE and "Reminder" in reminders["owner@postbox.test"]["Subject"]

    # Suspension, which takes a second person
    wait(hours=42)
    page.reload()
    page.click("text=Carry out the step…")
    expect(page.locator("#content")).to_contain_text("This is a hacked site")
    page.click("input[value='Carry out']")
    page.click("#suspension a:text-is('Suspension')")
    expect(page.locator("#content")).to_contain_text("a second person has to approve it")
    expect(page.get_by_text("Approve the suspension")).to_have_count(0)
    wait(minutes=1)
    assert signed_types(registry) == []
    sign_in("second", "Suspensions and releases")
    page.click("#result_list tbody a")
    page.click("text=Approve the suspension")
    wait(minutes=1)
    assert signed_types(registry) == ["domain.suspend"]
    wait(minutes=15)
    assert Case.objects.get().state == "confirmed"  # the zone does not show it yet
    practice.add(replace(HACKED, delegation="absent"))
    wait(minutes=15)
    wait(minutes=1)
    page.goto(case_url)
    expect(page.locator("#verdict")).to_contain_text("the name was suspended")

    # Removal and release
    practice.add(replace(CLEAN, delegation="absent"))
    notice = notices["owner@postbox.test"]
    answer = "We have removed the page and changed our passwords."
    imap_server.deliver(mail(answer, "owner@postbox.test", "Re: my site", In_Reply_To=notice["Message-ID"]))
    wait(hours=20)
    sign_in("first")
    page.click("text=1 message needs attention")
    page.click("text=Re: my site")
    page.click("[value='Mark as handled']")
    page.goto(case_url)
    expect(page.locator("#inbox")).to_contain_text(answer)
    expect(page.locator("#inbox")).not_to_contain_text("needs attention")
    page.click("text=Propose release…")
    page.fill("#id_reason", "The holder has cleaned the site.")
    page.click("input[value=Propose]")
    sign_in("second", "Suspensions and releases")
    page.click("#result_list tbody a")
    page.click("text=Approve the release")
    wait(minutes=1)
    assert signed_types(registry) == ["domain.suspend", "domain.release"]
    practice.add(CLEAN)
    wait(minutes=15)
    wait(minutes=1)
    practice.requests.clear()
    wait(hours=6)
    assert KIT in [request.url for request in practice.requests]
    page.goto(case_url)
    expect(page.locator("#suspension .badge")).to_have_text(["done", "done"])
    case = Case.objects.get()
    assert (case.state, case.outcome) == ("mitigated", "suspended")
    assert not told(mail_server) and not Alarm.objects.filter(cleared_at=None).exists()

    # The monthly report
    sign_in("first", "Monthly report")
    page.select_option("[name=month]", f"{case.opened_at:%Y-%m}")
    page.click("[value=Show]")
    groups = {"kind": "Phishing", "source": "The mailbox", "outcome": "suspended", "registrar": "Registrar One"}
    for name, group in groups.items():
        expect(page.locator(f"#by-{name}")).to_contain_text(group)
    with page.expect_download() as download:
        page.click("text=Download CSV")
    total = next(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert (total["Cases"], total["Confirmed"], total["Mitigated"]) == ("1", "1", "1")
    # The clock also runs while the test does.
    assert float(total["Median hours to verdict"]) == pytest.approx(2, abs=0.2)
    assert float(total["Median hours to mitigation"]) == pytest.approx(68.6, abs=0.4)
