"""Lists in the admin as CSV."""

import csv
import io
import re
from contextlib import suppress
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.urls import NoReverseMatch, get_resolver, reverse
from django.utils.html import format_html

from abuse.models import Case, Disclosure, Fault, Feed, Notice, Recipient, Registrar, Report
from core import csv_export, groups, tokens
from core.alarms import raise_alarm
from core.models import AuditEntry
from crawlerproject.site import AdminSite
from reports.models import ExportTarget
from scans.models import Domain, Import, Source
from schedules.crawls import steering
from schedules.models import Host, Run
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


def list_urls():
    get_resolver().url_patterns  # noqa: B018 (the URLs load the admin's pages)
    for model in admin.site._registry:
        with suppress(NoReverseMatch):
            yield reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")


def test_every_list_has_it(admin_client):
    tried = 0
    for url in list_urls():
        page = admin_client.get(url)
        if page.context and "cl" in page.context:
            assert len(rows(follow_link(admin_client, page))) == page.context["cl"].queryset.count(), url
            tried += 1
    assert tried > 10


def test_all_pages_of_the_filtered_domains_with_their_computed_columns(admin_client, monkeypatch):
    monkeypatch.setattr(csv_export, "CHUNK", 25)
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
    assert not admin_client.get("/admin/?_csv").streaming


def test_it_needs_the_lists_permission(client, django_user_model):
    assert "/login/" in client.get(f"{DOMAINS}?_csv").url
    researcher = django_user_model.objects.create_user("researcher", is_staff=True)
    researcher.groups.add(Group.objects.get(name="researcher"))
    client.force_login(researcher)
    assert rows(client.get(f"{DOMAINS}?_csv")) == []
    assert client.get("/admin/abuse/report/?_csv").status_code == 403


def log_in(client, group=None, permissions=()):
    user = User.objects.create_user("someone", is_staff=True)
    user.groups.set(Group.objects.filter(name=group))
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)
    return user


@pytest.fixture
def filled(admin_user):
    """Gives the lists a row each, and returns the values that no list shows."""
    domain = store.domain("a.test")
    store.label(domain, ago(), "Title")
    case = Case.objects.create(domain=domain, problem="phishing", deadline=ago(days=-1))
    fault = Fault.objects.create(domain=domain, code="dns.lame", seen_at=ago())
    Notice.objects.create(
        collected_at=ago(), domain=domain, case=case, to=domain.contact, kind="abuse", subject="Abuse"
    )
    Notice.objects.create(
        collected_at=ago(), domain=domain, fault=fault, to=domain.contact, kind="fault", subject="Fault"
    )
    Disclosure.objects.create(
        collected_at=ago(), domain=domain, case=case, to="CSIRT", ground="law", what=domain.contact
    )
    Registrar.objects.create(name="Registrar", address="abuse@registrar.test")
    Recipient.objects.create(name="CSIRT", url="https://csirt.test/", secret="hunter2")
    Feed.objects.create(name="feed", every_minutes=60, address="https://feed.test/?hunter2", header="Key: hunter2")
    Source.objects.create(name="source", every_minutes=60, address="https://user:hunter2@source.test/")
    Import.objects.create(title="zone.csv")
    ExportTarget.objects.create(location="/exports")
    Host.objects.create(name="worker")
    Run.objects.create(total=1200, finished=1100)
    steering.start("https://a.test/" + "long" * 40, "someone")
    raise_alarm("key", "Something is wrong.")
    token, _ = tokens.issue(admin_user, "monitor", ["read"], "someone")
    return [domain.contact, "hunter2", token.digest, admin_user.password]


@pytest.mark.parametrize("group", groups.RULES)
def test_no_role_gets_what_its_list_hides(client, filled, group):
    log_in(client, group)
    downloads = 0
    for url in list_urls():
        download = client.get(f"{url}?_csv")  # first, because it adds a row to the audit trail
        page = client.get(url)
        if not (page.status_code == 200 and "cl" in page.context):
            offers_own_table = page.status_code == 200 and bool(re.search(r'href="[^"]*_csv[^"]*" download', page.text))
            assert (download.status_code, download.streaming) == (page.status_code, offers_own_table), url
            if offers_own_table:
                table = str(rows(download))
                assert not [hidden for hidden in filled if hidden in table], url
            continue
        found = rows(download)
        assert len(found) == page.context["cl"].result_count, url
        assert not [hidden for hidden in filled if hidden in str(found)], url
        downloads += bool(found)
    assert downloads > 2


def test_it_writes_fields_and_not_what_is_rendered(admin_client, filled):
    def first(path):
        return rows(admin_client.get(f"/admin/{path}/?_csv"))[0]

    assert (first("schedules/run")["Finished"], first("schedules/run")["Total"]) == ("1100", "1200")
    assert first("schedules/crawl")["Start URL"] == "https://a.test/" + "long" * 40
    assert first("abuse/feed")["Health"] == "waiting"
    case = first("abuse/case")
    assert list(case)[:7] == ["Rank", "Domain", "Registrar", "Problem", "Score", "Origin", "State"]
    assert list(case)[7:] == ["Owner", "Deadline", "Next step", "Due at"]
    assert (case["Domain"], case["Deadline"]) == ("a.test", f"{Case.objects.get().deadline:%Y-%m-%d %H:%M:%S}")
    assert "Revoke" not in str(first("core/token")) and "" not in first("core/token")


def test_none_of_our_lists_is_written_from_html(admin_client, filled, monkeypatch):
    stripped = []
    monkeypatch.setattr(csv_export, "strip_tags", lambda html: stripped.append(html) or html)
    downloads = [admin_client.get(f"{url}?_csv") for url in list_urls()]
    assert sum(bool(rows(each)) for each in downloads if each.streaming) > 15
    assert stripped == []


@pytest.fixture
def plug_in(rf):
    """A list whose admin knows nothing of CSV, and shows the contact only to those who may see it."""

    class PlugInAdmin(admin.ModelAdmin):
        def get_list_display(self, request):
            return ["name", "bold", *(["contact"] if request.user.has_perm("scans.view_contact") else [])]

        def bold(self, domain):
            return format_html("<b>{}</b>", "=a & b")

    site = AdminSite()
    site.register(Domain, PlugInAdmin)

    def download(user):
        request = rf.get("/?_csv")
        request.user = user
        return rows(site.get_model_admin(Domain).changelist_view(request))

    return download


def test_a_plug_ins_list_has_it_with_the_columns_of_each_user(plug_in, client, admin_user):
    store.domain("a.test")
    assert plug_in(admin_user) == [{"Name": "a.test", "Bold": "'=a & b", "Contact": "holder@a.test"}]
    assert plug_in(log_in(client, permissions=["view_domain"])) == [{"Name": "a.test", "Bold": "'=a & b"}]
