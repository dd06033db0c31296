"""Lists in the admin as CSV."""

import csv
import io
import re
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.urls import NoReverseMatch, reverse

from abuse.models import Feed, Report
from core.models import AuditEntry
from reports.export import lists
from tests.retention import store
from tests.retention.store import ago

pytestmark = pytest.mark.django_db
DOMAINS = "/admin/scans/domain/"


def rows(response):
    assert response.streaming and response["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def follow_link(client, page):
    link = re.search(r'href="([^"]*)" download>Download CSV', page.text)
    assert link, page.wsgi_request.path
    return client.get(page.wsgi_request.path + unescape(link[1]))


def test_every_list_has_it(admin_client):
    tried = 0
    for model in admin.site._registry:
        try:
            url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        except NoReverseMatch:
            continue
        page = admin_client.get(url)
        if page.context and "cl" in page.context:
            assert len(rows(follow_link(admin_client, page))) == page.context["cl"].queryset.count(), url
            tried += 1
    assert tried > 10


def test_all_pages_of_the_filtered_domains_with_their_computed_columns(admin_client, monkeypatch):
    monkeypatch.setattr(lists, "CHUNK", 25)
    monkeypatch.setattr("classification.admin.domains.COUNT_LIMIT", 5)
    for number in range(60):
        store.label(store.domain(f"shop{number:02}.test"), ago(), "Title")
    store.label(store.domain("shop-expired.test"), ago(days=400), "Title")
    store.label(store.domain("other.test"), ago(), "Title")

    found = rows(follow_link(admin_client, admin_client.get(f"{DOMAINS}?q=shop&label=web.status:ok&p=2")))

    assert [row["Domain"] for row in found] == [f"shop{number:02}.test" for number in range(60)]
    assert {(row["Web"], row["Findings"]) for row in found} == {("ok", "none")}
    assert "holder@" not in str(found)
    assert rows(admin_client.get(f"{DOMAINS}?q=shop-expired&_csv"))[0]["Scanned"] == "not yet"
    assert AuditEntry.objects.latest("pk").detail == "scans.Domain"


@pytest.mark.parametrize("note", ["=HYPERLINK(1)", "+1", "-1", "@SUM(1)", "\t=1", "a;=1"])
def test_text_cannot_become_a_formula(admin_client, note):
    Report.objects.create(domain=store.domain("a.test"), note=note, source="<b>é</b>", reported_at=ago())
    (row,) = rows(admin_client.get("/admin/abuse/report/?_csv"))
    assert "'" in row["Note"] and row["Note"].replace("'", "").strip() == note.strip()
    assert row["Source"] == "<b>é</b>"


def test_it_holds_no_more_than_the_list_shows(admin_client, admin_user):
    Feed.objects.create(
        name="feed", every_minutes=60, address="https://feed.test/list?key=hunter2", header="Auth-Key: hunter2"
    )
    feeds = rows(admin_client.get("/admin/abuse/feed/?_csv"))
    assert feeds[0]["Name"] == "feed" and "hunter2" not in str(feeds)
    users = rows(admin_client.get("/admin/auth/user/?_csv"))
    assert users[0]["Staff status"] == "yes" and admin_user.password not in str(users)
    assert admin_client.get("/admin/abuse/feed/?address__contains=hunter&_csv").status_code == 400
    assert admin_client.get("/admin/?_csv").status_code == 404


def test_it_needs_the_lists_permission(client, django_user_model):
    assert "/login/" in client.get(f"{DOMAINS}?_csv").url
    researcher = django_user_model.objects.create_user("researcher", is_staff=True)
    researcher.groups.add(Group.objects.get(name="researcher"))
    client.force_login(researcher)
    assert rows(client.get(f"{DOMAINS}?_csv")) == []
    assert client.get("/admin/abuse/report/?_csv").status_code == 403
