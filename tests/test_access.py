"""Every admin URL and API route, present and future, without a login and without the permission."""

import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from core import tokens
from core.groups import RULES
from crawlerproject.api import api
from scans.access.api import Needs
from tests.support.installation import ROOT

# Open to any member of staff. The front page shows each only their own cards.
FOR_ALL_STAFF = {"index", "login", "logout", "password_change", "password_change_done", "jsi18n"}
pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def no_log_of_each_refusal(caplog):
    caplog.set_level("ERROR", "django.request")


def walk(patterns, prefix=""):
    for entry in patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, regex)
        else:
            template, names = normalize(regex)[0]
            for sample in ("1", "scans", "00000000-0000-0000-0000-000000000001", "2026-01-01"):
                if re.match(regex, path := template % dict.fromkeys(names, sample)):
                    break
            else:
                pytest.fail(f"add a sample value that fits {regex}")
            yield f"/{path}", entry


def admin_urls():
    return [(path, entry) for path, entry in walk(get_resolver().url_patterns) if path.startswith("/admin/")]


def api_routes():
    for path, entry in walk(get_resolver().url_patterns):
        if path.startswith("/api/") and entry.name not in ("api-root", "openapi-json", "openapi-view"):
            for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
                yield method, path


def test_every_admin_url_asks_for_a_login(client):
    urls = admin_urls()
    assert len(urls) > 2 * len(admin.site._registry)
    for path, entry in urls:
        for ask in (client.get, client.post) if entry.name != "login" else ():
            response = ask(path, follow=entry.name == "logout")
            target = response.redirect_chain[-1][0] if entry.name == "logout" else response.get("Location", "")
            assert target.startswith("/admin/login/"), path


def status_of(client, method, path):
    """A view that only passes the request on, and touches no data, is judged by where it leads."""
    with CaptureQueriesContext(connection) as queries:
        response = client.generic(method, path)
    tables = {table for query in queries for table in re.findall(r'(?:FROM|INTO|UPDATE) "?(\w+)', query["sql"])}
    of_the_user = {"django_session", "auth_user", "core_membership", "core_signinpolicy"}
    if response.status_code == 302 and tables <= of_the_user:
        return status_of(client, "GET", response.url)
    return response.status_code


def test_every_admin_url_checks_a_permission(client_of):
    client, unguarded = client_of(), []
    request = client.get("/admin/").wsgi_request
    for path, entry in admin_urls():
        view = getattr(entry.callback, "__wrapped__", entry.callback)
        if entry.name in FOR_ALL_STAFF:
            continue
        if getattr(view, "__func__", None) is admin.ModelAdmin.history_view:
            # Django's own looks for the object first, and then asks this.
            assert not view.__self__.has_view_or_change_permission(request), path
            continue
        allowed = {403, 405}
        if entry.name in ("app_list", "view_on_site", None):
            allowed.add(404)
        statuses = {status_of(client, method, path) for method in ("GET", "POST")}
        if not statuses <= allowed or statuses == {405}:
            unguarded.append((path, statuses))
    assert unguarded == []


def test_staff_without_rights_see_an_empty_front_page(client_of):
    page = client_of().get("/admin/").text
    assert '<section class="card' not in page
    assert "in no group" in page


def test_every_api_route_needs_a_token_its_scope_and_a_permission(api_client_of):
    unscoped = api_client_of("admin")
    unscoped.token.scopes = []
    unscoped.token.save()
    wrong = Client(headers={"Authorization": "Bearer zw_wrong"})
    callers = [(Client(), 401), (wrong, 401), (api_client_of(), 403), (unscoped, 403)]
    checked = set()
    for method, path in [*api_routes(), ("GET", "/metrics")]:
        for caller, status in callers:
            if (found := caller.generic(method, path).status_code) != 405:
                assert found == status, (method, path)
                checked.add((method, path))
    assert len(checked) > sum(map(len, api.get_openapi_schema()["paths"].values()))


def test_a_login_to_the_admin_does_not_open_the_api(admin_client):
    assert admin_client.get("/api/v1/domains").status_code == 401


def test_a_route_cannot_name_an_unknown_scope():
    with pytest.raises(ValueError, match="SCOPES"):
        Needs("everything", "scans.view_domain")


@pytest.mark.parametrize("group", RULES)
def test_each_group_can_open_every_page_in_its_navigation(client_of, group):
    client = client_of(group)
    pages = [page for section in client.get("/admin/").context["app_list"] for page in section["models"]]
    assert pages
    for url in {url for page in pages for url in (page["admin_url"], page["add_url"]) if url}:
        assert client.get(url, follow=True).status_code == 200, url


def test_the_navigation_holds_every_registered_page_once(admin_client, rf, admin_user):
    sections = admin_client.get("/admin/").context["app_list"]
    request = rf.get("/")
    request.user = admin_user
    listed = sorted(page["model"]._meta.label for section in sections for page in section["models"])
    assert listed == sorted(m._meta.label for m, page in admin.site._registry.items() if page.get_model_perms(request))
    assert sections[0]["name"] == "Domains"


def rights(group):
    rows = Group.objects.get(name=group).permissions.values_list("content_type__app_label", "codename")
    return {".".join(row) for row in rows}


def test_what_the_groups_may_do():
    assert len(rights("admin")) == Permission.objects.count()
    own_tokens = {"core.add_token", "core.change_token"}
    for group in ("researcher", "auditor"):
        assert all(".view_" in right for right in rights(group) - own_tokens)
    private = {"scans.view_contact", "abuse.view_report"}
    assert private <= rights("abuse analyst")
    assert private.isdisjoint(rights("researcher") | rights("auditor"))
    assert {"scans.view_domain", "scans.view_observation"} <= rights("researcher")
    assert {"retention.view_proof", "core.view_auditentry", "frontier.view_optout"} <= rights("auditor")
    assert not [right for right in rights("auditor") | rights("researcher") if "crawl" in right]
    assert {"schedules.view_crawl", "frontier.view_queue"} <= rights("abuse analyst") - rights("researcher")
    assert {"abuse.add_report", "schedules.add_run"} <= rights("abuse analyst")
    assert {"schedules.change_interval", "abuse.add_feed", "auth.view_user"}.isdisjoint(rights("abuse analyst"))


@pytest.mark.parametrize(
    ("app", "codename", "groups"),
    [
        ("reports", "view_novelty", {"admin", "abuse analyst", "researcher"}),
        ("classification", "view_novelty", {"admin", "abuse analyst"}),
        ("retention", "view_novelty", {"admin", "auditor", "retention officer"}),
        ("scans", "delete_novelty", {"admin"}),
    ],
)
def test_a_model_that_is_added_later_is_covered(app, codename, groups):
    assert {name for name, rule in RULES.items() if rule(app, "novelty", codename)} == groups


def test_a_ready_made_group_cannot_be_edited(admin_client):
    url = f"/admin/auth/group/{Group.objects.get(name='auditor').pk}"
    assert admin_client.post(f"{url}/change/", {"name": "x"}).status_code == 403
    assert admin_client.post(f"{url}/delete/", {"post": "yes"}).status_code == 403


def test_scopes_are_documented():
    manual = (ROOT / "docs/api.md").read_text()
    assert all(f"| `{scope}` |" in manual for scope in tokens.SCOPES)


def test_a_retention_officer_reaches_download_and_erase_from_the_proof(client_of, add_domains, content_store):
    [domain] = add_domains("xn--caf-dma.test")
    officer = client_of("retention officer")
    assert "Find the domain" in officer.get("/admin/retention/proof/").text
    assert "Find the domain" not in client_of("auditor").get("/admin/retention/proof/").text
    page = officer.get("/admin/retention/proof/find/", {"name": " Café.test "}, follow=True)
    assert page.redirect_chain == [(f"/admin/retention/erasure/domain/{domain.pk}/erase/", 302)]
    assert officer.post(f"/admin/retention/erasure/domain/{domain.pk}/download/").status_code == 200
    assert "not among the domains" in officer.get("/admin/retention/proof/find/?name=other.test", follow=True).text
    assert "not a domain name" in officer.get("/admin/retention/proof/find/?name=a..b", follow=True).text
