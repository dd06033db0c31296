import pytest
from playwright.sync_api import expect

from abuse.models import Registrar
from abuse.tasks.desk import send_queued
from demo.practice import PracticeDomain
from scans.models import Domain
from tests.support.inline_worker import work_until_idle

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]


def wordpress(name, version):
    head = f'<title>Flowers</title><meta name="generator" content="WordPress {version}">'
    return PracticeDomain(name, pages={"/": f"<html><head>{head}</head><body>{'We sell roses. ' * 40}</body></html>"})


def test_from_filter_to_chart(admin_page, live_server, practice, scanner, mail_server):
    page = admin_page
    versions = {"rose.test": "6.4.2", "tulip.test": "5.9", "lily.test": "6.3", "iris.test": "6.10"}
    practice.add(*(wordpress(name, version) for name, version in versions.items()))
    scanner.approve()
    scanner.scan(*versions, types=["dns", "web"])
    Domain.objects.update(contact="ann@mail.test", registrar="One")
    Domain.objects.filter(name="lily.test").update(contact="bob@mail.test")
    Registrar.objects.create(name="One", address="abuse@one.test")

    def press(button):
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator("#progress")).to_be_visible()
        work_until_idle()
        expect(page.locator("#progress")).to_be_hidden(timeout=20_000)  # the page reloads by itself

    page.goto(f"{live_server.url}/admin/scans/domain/")
    page.get_by_text("By version").click()
    page.get_by_label("Kind of product").select_option(label="CMS")
    page.get_by_label("Product", exact=True).fill("WordPress")
    page.get_by_label("Versions").fill("below 6.4.3")
    page.click("#version-filter [type=submit]")
    expect(page.locator("#result_list tbody th")).to_have_text(["lily.test", "rose.test", "tulip.test"])

    page.get_by_role("link", name="Start a campaign").click()
    page.fill("#id_title", "Security hole in WordPress")
    page.fill("#id_advice", "Update to 6.4.3 or later.")
    press("Preview")
    expect(page.locator("#preview-holder")).to_contain_text("2 mails about 3 domains")
    expect(page.locator("#preview-registrar")).to_contain_text("tulip.test: wordpress 5.9")
    press("Send")
    send_queued()
    send_queued()
    assert sorted(mail_server.recipients) == [["abuse@one.test"], ["ann@mail.test"], ["bob@mail.test"]]
    to_ann = next(mail.get_content() for mail in mail_server.received if mail["To"] == "ann@mail.test")
    assert [name for name in versions if name in to_ann] == ["rose.test", "tulip.test"]

    practice.remove("rose.test")
    practice.add(wordpress("rose.test", "6.4.3"))
    practice.remove("lily.test")
    scanner.scan("rose.test", "lily.test", types=["dns", "web"])
    press("Count now")
    for status in ("affected", "unknown", "fixed"):
        expect(page.locator(f"#count-{status} td")).to_have_text("1")
    expect(page.locator("svg rect.affected title")).to_contain_text(["3 still affected", "1 still affected"])
    page.click("#count-unknown a")
    expect(page.locator("#result_list .field-name")).to_have_text(["lily.test"])
