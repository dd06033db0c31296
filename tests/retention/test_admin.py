import io
import os
import zipfile

import pytest
from django.contrib.auth.models import Group, Permission
from django.urls import reverse

from frontier.models import OptOut
from retention.admin.erasures import retention_buttons
from retention.admin.proof import retention_card
from retention.models import Erasure, Purge
from retention.purge import purge
from retention.tasks.erasing import run_erasures
from scans.limits import announced_changes, limits_in_force
from scans.models import Limit, Observation
from tests.retention import store
from tests.retention.store import ago

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("content_store")]


def url(name, *arguments):
    return reverse(f"admin:retention_{name}", args=arguments)


@pytest.fixture(autouse=True)
def queued(monkeypatch):
    sent = []
    monkeypatch.setattr(run_erasures, "apply_async", lambda **options: sent.append(options))
    return sent


@pytest.fixture
def owner(content_store):
    store.scan([found := store.domain("gone.test")], ago(days=20))
    return found


def test_each_page_needs_its_permission(client, django_user_model, owner, rf):
    user = django_user_model.objects.create_user("staff", is_staff=True)
    client.force_login(user)
    receipt, record = Erasure.objects.create(domain=owner, swept=True), purge("test")
    (request := rf.get("/")).user = user
    assert retention_card(request) == retention_buttons(request, owner) == ""
    for method, address, permissions in [
        ("get", url("proof_changelist"), ["view_proof"]),
        ("get", url("proof_json"), ["view_proof"]),
        ("post", url("proof_purge"), ["add_purge"]),
        ("get", url("purge_changelist"), ["view_purge"]),
        ("get", url("purge_change", record.pk), ["view_purge"]),
        ("get", url("policy_changelist"), ["view_policy"]),
        ("post", url("policy_edit", "dns"), ["change_policy"]),
        ("post", url("policy_withdraw", "dns"), ["change_policy"]),
        ("get", url("erasure_changelist") + "?q=gone", ["view_erasure"]),
        ("get", url("erasure_change", receipt.pk), ["view_erasure"]),
        ("post", url("erase", owner.pk), ["add_erasure"]),
        ("post", url("download", owner.pk), ["download_domain", "view_contact"]),
    ]:
        user.user_permissions.clear()
        for codename in permissions:
            assert getattr(client, method)(address).status_code == 403, address
            user.user_permissions.add(Permission.objects.get(codename=codename))
        assert getattr(client, method)(address).status_code in (200, 302), address


def test_a_get_changes_nothing_and_records_cannot_be_deleted(admin_client, owner):
    for address in (url("proof_purge"), url("policy_withdraw", "dns"), url("download", owner.pk)):
        assert admin_client.get(address).status_code == 405
    assert admin_client.post(url("purge_delete", purge("test").pk), {"post": "yes"}).status_code == 403
    assert admin_client.get(url("policy_edit", "nothing")).status_code == 404


def test_a_limit_changes_only_after_its_own_preview(admin_client, owner):
    edit = url("policy_edit", "content")
    assert "from 1 to" in admin_client.post(edit, {"days": 0}).text
    assert "needs a start date" in admin_client.post(edit, {"days": 60}).text
    assert admin_client.post(edit, {"days": 25}).context["lines"] == []
    shown = admin_client.post(edit, {"days": 10}).context
    assert ("content", "stored pages and assets", 1) in shown["lines"]
    confirmed = {"confirm": "Shorten the limit", "previewed": shown["previewed"]}
    assert "Nothing has been changed" in admin_client.post(edit, {"days": 1, **confirmed}).text
    admin_client.post(edit, {"days": 10, "previewed": shown["previewed"]})
    assert not Limit.objects.exists()
    admin_client.post(edit, {"days": 10, **confirmed})
    assert Limit.objects.values_list("days", "set_by").get() == (10, "admin") and not Purge.objects.exists()


def test_the_proof_looks_at_the_data_and_not_at_the_last_purge(admin_client, owner, rf, admin_user):
    purge("test")
    (request := rf.get("/")).user = admin_user
    assert admin_client.get(url("proof_json")).json()["ok"] and "purged on time" in retention_card(request)
    store.observe([owner], restored := ago(days=400), ["smtp"])
    answer = admin_client.get(url("proof_json"))
    smtp = next(each for each in answer.json()["classes"] if each["name"] == "smtp")
    assert (smtp["status"], smtp["limit_days"], smtp["oldest"][:19]) == ("over", 365, restored.isoformat()[:19])
    assert not answer.json()["ok"] and owner.name not in answer.text
    assert "stored past its limit in: smtp" in admin_client.get(url("proof_changelist")).text
    admin_client.post(url("proof_purge"))
    after = admin_client.get(url("proof_json")).json()
    assert after["ok"] and after["classes"][1]["last_purge_removed"] == {"observations": 1}
    Purge.objects.update(finished_at=ago(hours=4))
    assert "purge late" in retention_card(request)


def test_download_and_erase(admin_client, owner, queued):
    download = admin_client.post(url("download", owner.pk))
    assert "dns/observations.jsonl" in zipfile.ZipFile(io.BytesIO(download.getvalue())).namelist()
    assert "That is not gone.test" in admin_client.post(url("erase", owner.pk), {"name": "other.test"}).text
    assert Observation.objects.exists()
    form = {"name": "Gone.test", "opt_out": "on", "reason": "<b>12</b>"}
    waiting = admin_client.post(url("erase", owner.pk), form, follow=True).text
    assert "waiting for a worker" in waiting and len(queued) == 1 and Observation.objects.exists()
    run_erasures()
    receipt = admin_client.get(url("erasure_change", Erasure.objects.get().pk)).text
    assert "stored pages and assets" in receipt and "&lt;b&gt;12" in receipt
    assert not Observation.objects.exists() and OptOut.objects.get().domain == "gone.test"


def test_a_double_click_on_erase_gives_one_receipt(admin_client, owner):
    def filled_in():
        return {
            "name": "gone.test",
            "form_id": admin_client.get(url("erase", owner.pk)).context["form"]["form_id"].value(),
        }

    form = filled_in()
    first = admin_client.post(url("erase", owner.pk), form)
    run_erasures()
    assert admin_client.post(url("erase", owner.pk), form).url == first.url and Erasure.objects.count() == 1
    assert "was erased before" in admin_client.post(url("erase", owner.pk), filled_in(), follow=True).text


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_an_officers_day_in_a_browser(admin_page, admin_user, live_server, owner):
    page = admin_page
    admin_user.is_superuser = False
    admin_user.save()
    admin_user.groups.add(Group.objects.get(name="retention officer"))

    def look(name):
        for width in (390, 1366):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)

    page.goto(live_server.url + url("policy_changelist"))
    page.get_by_label("Change dns").click()
    page.fill("#id_days", "500")
    page.fill("#id_starts_on", f"{ago(days=-30):%Y-%m-%d}")
    page.click("input[value=Preview]")
    page.click("input[value='Announce the limit']")
    page.get_by_label("Change content").click()
    page.fill("#id_days", "3")
    page.click("input[value=Preview]")
    page.fill("#id_days", "10")
    page.click("input[value='Shorten the limit']")
    assert "Preview: 10 days" in page.text_content("#content") and limits_in_force()["content"] == 30
    look("preview")
    page.click("input[value='Shorten the limit']")
    look("limits")
    page.click("input[value='Withdraw the announcement']")
    page.goto(live_server.url + url("proof_changelist"))
    assert "past its limit in: content" in page.inner_text("#content")
    look("proof")
    page.click("input[value='Purge now']")
    assert "Nothing is over its limit" in page.inner_text("#content")
    page.goto(live_server.url + url("erase", owner.pk))
    with page.expect_download() as download:
        page.click("input[value='Download its data']")
    assert download.value.suggested_filename == "gone.test.zip"
    look("erase")
    page.fill("#id_name", "gone.test")
    page.dblclick("input[value=Erase]")
    page.get_by_text("waiting for a worker").wait_for()
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/waiting.png")
    run_erasures()
    page.locator(".badge.good", has_text="erased").wait_for()
    assert Erasure.objects.count() == 1
    look("receipt")
    assert limits_in_force()["content"] == 10 and announced_changes() == []
