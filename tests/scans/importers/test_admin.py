from datetime import timedelta
from io import BytesIO

import pytest
import time_machine
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from core.models import AuditEntry
from scans.importers import uploads
from scans.models import Domain, Import, Source
from scans.tasks.imports import resume_imports, run_upload

pytestmark = pytest.mark.usefixtures("content_store")
MANY = [f"n{number}.test" for number in range(30)]
SOURCE = {"name": "registry", "address": "https://u:SECRET@lists.test/SECRET", "every_minutes": 60, "enabled": "on"}


@pytest.fixture
def viewer(client, django_user_model):
    user = django_user_model.objects.create_user("viewer", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_import", "view_source"]))
    client.force_login(user)
    return client


@pytest.fixture
def refused(load):
    load(MANY, "test")
    record = uploads.submit(BytesIO(b"n1.test\n"), "cut.txt", "admin", zone="test")
    run_upload(record.pk)
    return record


def test_an_upload_is_queued_run_once_and_removed(
    admin_client, content_store, django_capture_on_commit_callbacks, monkeypatch
):
    queued = []
    monkeypatch.setattr(run_upload, "apply_async", lambda arguments, **_: queued.extend(arguments))
    with django_capture_on_commit_callbacks(execute=True):
        file = SimpleUploadedFile("names.txt", b"a.test\n<b>.test\n")
        page = admin_client.post("/admin/scans/import/add/", {"file": file}).url
    assert "as soon as a worker is free" in admin_client.get(page).text
    run_upload(*queued)
    run_upload(*queued)
    assert (Import.objects.get().added, Import.objects.get().started_by) == (1, "admin")
    assert "&lt;b&gt;.test" in admin_client.get(page).text
    assert "1 added" in admin_client.get("/admin/scans/import/").text
    assert not list(content_store.glob("imports/*"))


def test_a_bad_zone_name_is_an_error_in_the_form(admin_client):
    data = {"file": SimpleUploadedFile("a", b"a.test"), "zone": "a b"}
    assert "it holds a space" in admin_client.post("/admin/scans/import/add/", data).text
    assert not Import.objects.exists()


def test_a_viewer_can_neither_upload_nor_confirm(viewer, refused):
    assert "An admin can confirm it" in viewer.get(f"/admin/scans/import/{refused.pk}/change/").text
    assert viewer.post(f"/admin/scans/import/{refused.pk}/decide/", {"confirm": 1}).status_code == 403
    assert viewer.get("/admin/scans/import/add/").status_code == 403
    Permission.objects.get(codename="view_import").user_set.clear()
    assert viewer.get(f"/admin/scans/import/{refused.pk}/change/").status_code == 403


@pytest.mark.parametrize("way", ["discarded", "overtaken", "forgotten"])
def test_a_refused_file_does_not_stay(admin_client, refused, load, content_store, way):
    decide = f"/admin/scans/import/{refused.pk}/decide/"
    if way == "discarded":
        admin_client.post(decide, {"discard": 1})
    elif way == "overtaken":
        load(MANY, "test")
    with time_machine.travel(timezone.now() + timedelta(days=8 if way == "forgotten" else 0)):
        resume_imports()
    assert not list(content_store.glob("imports/*"))
    assert "no longer waits" in admin_client.post(decide, {"confirm": 1}, follow=True).text
    assert Domain.objects.filter(active=True).count() == 30


def test_an_upload_whose_worker_died_is_run_again(db):
    uploads.submit(BytesIO(b"a.test\n"), "names", "admin")
    Import.objects.update(state="reading", attempt=1)
    resume_imports()
    assert not Domain.objects.exists()
    with time_machine.travel(timezone.now() + timedelta(minutes=31)):
        resume_imports()
    assert Domain.objects.get().name == "a.test"


def test_a_sources_secrets_are_kept_but_never_shown(admin_client, viewer):
    assert admin_client.post("/admin/scans/source/add/", SOURCE | {"header": "Key: SECRET"}).status_code == 302
    page = f"/admin/scans/source/{Source.objects.get().pk}/change/"
    admin_client.post(page, SOURCE | {"address": "", "zone": "Test."})
    source = Source.objects.get()
    assert (source.address, source.header, source.zone) == (SOURCE["address"], "Key: SECRET", "test")

    shown = [each.get(url).text for each in (admin_client, viewer) for url in (page, "/admin/scans/source/")]
    assert all("https://lists.test/…" in text for text in shown)
    shown += [admin_client.post(page, SOURCE | {"name": ""}).text, str(list(AuditEntry.objects.values()))]
    assert not any("SECRET" in text for text in shown)
    assert viewer.get("/admin/scans/source/?address__contains=SECRET").status_code == 400

    admin_client.post(page, SOURCE | {"address": "https://elsewhere.test/"})
    assert Source.objects.get().header == ""


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"address": "zone.txt"}, "must start with"),
        ({"address": "postgresql://user:12/34@db.test/registry"}, "Percent-encode"),
        ({"address": "postgresql://db.test/registry"}, "one SELECT"),
        ({"query": "SELECT 1"}, "needs a postgresql"),
        ({"header": "abc"}, "Name: value"),
    ],
)
def test_a_wrong_source_is_explained(admin_client, fields, cause):
    assert cause in admin_client.post("/admin/scans/source/add/", SOURCE | fields).text
    assert not Source.objects.exists()


@pytest.mark.full
def test_upload_a_zone_in_a_browser(admin_page, live_server, tmp_path, monkeypatch):
    monkeypatch.setattr(run_upload, "apply_async", lambda *_, **__: None)

    def work_until(state):
        admin_page.wait_for_selector("#progress")
        resume_imports()
        admin_page.wait_for_selector(f"#state:has-text('{state}')")  # the page refreshes itself

    def upload(names):
        (tmp_path / "test.zone").write_text("".join(f"{name}. 60 IN NS ns.example.\n" for name in names))
        admin_page.goto(f"{live_server.url}/admin/scans/import/")
        admin_page.get_by_role("link", name="Upload domains").click()
        admin_page.get_by_label("File:").set_input_files(tmp_path / "test.zone")
        admin_page.get_by_label("Whole zone").fill("test")
        admin_page.get_by_role("button", name="Import").click()

    upload([*MANY, "bad_name.test"])
    work_until("done")
    assert "bad_name.test" in admin_page.inner_text("#bad-rows")
    upload(MANY[:5])
    work_until("refused")
    assert "remove 25 of the zone's 30 names" in admin_page.inner_text("#problem")
    assert Domain.objects.filter(active=True).count() == 30
    admin_page.get_by_role("button", name="Confirm and import").click()
    work_until("done")
    assert Domain.objects.filter(active=True).count() == 5
