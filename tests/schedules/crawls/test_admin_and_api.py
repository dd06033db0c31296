from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Permission, User
from django.utils import timezone

from abuse.models import Case
from core import tokens
from core.models import AuditEntry
from demo.practice import PracticeDomain, showcase_pages
from pipeline.crawls import rounds
from scans.models import Domain
from schedules.models import Crawl
from tests.schedules.crawls.conftest import linking

HOSTILE = "<script>document.title='owned'</script>"
SITE = {"/": linking("/login", "/more", title=HOSTILE), "/login": showcase_pages.phishing("PayPal")}


def user_with(*codenames):
    user = User.objects.create_user("-".join(codenames) or "nobody", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


def caller(client, user, *scopes):
    headers = {"Authorization": f"Bearer {tokens.issue(user, 'test', scopes, 'test')[1]}"}

    def call(path, body=None):
        if body is None:
            return client.get(f"/api/v1/crawls{path}", headers=headers)
        return client.post(f"/api/v1/crawls{path}", body, "application/json", headers=headers)

    return call


def test_the_api_starts_steers_and_lists(client, admin_user, crawler, scanner, practice):
    practice.add(PracticeDomain("shop.test", pages=SITE))
    call = caller(client, admin_user, "read", "scan")
    started = call("", {"url": "shop.test", "max_pages": 2})
    own = f"/{started.json()['id']}"
    assert (started.status_code, started.json()["domain"], crawler.revive()) == (201, "shop.test", [])
    assert "nobody has recorded" in started.json()["waiting_for"]
    bad = [{"url": "http://shop.test/#x"}, {"url": "ftp://x"}, {"url": "a.test", "max_pages": 10**30}, {"url": "a\0b"}]
    assert [call("", body).status_code for body in bad] == [409, 400, 400, 400]
    assert call("", {"url": "a.test", "delay": 0}).status_code == 422
    assert [call(f"{own}/{change}", {}).status_code for change in ("pause", "pause", "resume")] == [200, 409, 200]
    scanner.approve()
    crawler.work()
    wanted = {"state": "finished", "ending": "pages", "fetched": 2, "flagged": 1, "queued": 1}
    assert wanted.items() <= call(own).json().items()
    assert call("?domain=shop.test").json()["items"] == [call(own).json()]
    assert call("?state=running").json()["items"] == []
    (flagged,) = call(f"{own}/pages?flagged=true").json()["items"]
    assert (flagged["url"], flagged["signals"]) == ("http://shop.test/login", ["phishing"])
    assert call(f"{own}/cancel", {}).status_code == 409
    assert caller(client, admin_user, "read")("", {"url": "a.test"}).status_code == 403
    assert caller(client, user_with("view_crawl"), "scan")(f"{own}/pause", {}).status_code == 403
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert (call("").json()["items"], call(f"{own}/pages").status_code) == ([], 404)


def test_the_admin_checks_permissions_and_hides_what_has_expired(client, crawler):
    crawl = crawler.crawl(SITE)
    base = "/admin/schedules/crawl/"
    views = [base, f"{base}{crawl.pk}/change/", f"{base}add/"]
    client.force_login(user_with())
    assert [client.get(view).status_code for view in views] == [403, 403, 403]
    client.force_login(user_with("view_crawl", "view_domain"))
    assert [client.get(view).status_code for view in views] == [200, 200, 403]
    assert client.post(f"{base}{crawl.pk}/steer/cancel/").status_code == 403
    shown = client.get(views[1]).text
    assert ("&lt;script&gt;" in shown, HOSTILE in shown, "Case:" in shown) == (True, False, False)
    assert "/more" not in client.get(f"{views[1]}?flagged&p=x").text
    domain = client.get(f"/admin/scans/domain/{crawl.domain_id}/change/").text
    assert ("3 pages, 1 flagged" in domain, "Crawl the site" in domain) == (True, False)
    Crawl.objects.update(created_at=timezone.now() - timedelta(days=31))
    assert client.get(views[1]).status_code == 404
    assert "shop.test" not in client.get(base).text


@pytest.mark.full
def test_a_crawl_is_started_paused_and_cancelled_in_the_browser(
    admin_page, live_server, crawler, scanner, practice, monkeypatch
):
    page, domain = admin_page, Domain.objects.create(name="shop.test")
    practice.add(PracticeDomain("shop.test", pages=SITE))
    scanner.approve()
    monkeypatch.setattr(rounds, "ROUND_SECONDS", 0.005)  # a page to a round
    page.goto(f"{live_server.url}/admin/scans/domain/{domain.pk}/change/")
    page.click("text=Crawl the site")
    assert page.input_value("#id_url") == "http://shop.test/"
    page.fill("#id_url", "ftp://shop.test/")
    page.click("input[value=Start]")
    assert "not an http or https URL" in page.inner_text(".errorlist")
    page.fill("#id_url", "shop.test")
    page.click("input[value=Start]")
    assert page.inner_text("#crawl-pages") == "0 of at most 500"

    (message,) = crawler.revive()
    while not Crawl.objects.get().flagged:
        message = crawler.round(message)
    page.wait_for_selector("#crawl-pages:has-text('2 of')")  # with no reload
    assert HOSTILE in page.inner_text("#crawl")
    page.click("input[value=Pause]")
    assert page.inner_text("#crawl-state").strip() == "paused"
    assert crawler.round(message) is None
    page.click("input[value=Resume]")
    page.click("input[value=Cancel]")
    assert page.inner_text("#crawl-state").strip() == "cancelled"
    crawler.work()
    assert crawler.paths == ["/robots.txt", "/", "/login"]
    assert AuditEntry.objects.filter(actor="admin", action__endswith="a crawl").count() == 4
    with page.expect_download() as download:
        page.click("text=Download")
    assert download.value.path().read_text() == SITE["/"]

    page.click("text=Case: ")
    assert f"/{Case.objects.get().pk}/" in page.url
    page.click("text=Crawl the site")
    page.click("input[value=Start]")
    assert Crawl.objects.filter(domain=domain, state="running").count() == 1
