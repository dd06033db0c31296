import re
from datetime import timedelta

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from abuse import cases
from abuse.models import Case, Feed, FeedEntry, Report
from abuse.suspicious.feeds import fetch_due_feeds
from abuse.suspicious.reporting import report_text
from core.models import Alarm
from scans.models import Domain, Zone

pytestmark = pytest.mark.django_db


def reports():
    return sorted(Report.objects.values_list("domain__name", "url"))


def test_a_report_makes_its_domain_due_and_opens_a_case(load):
    load(["shop.test", "quiet.test"])
    Domain.objects.update(due_at=None)
    outcome = report_text("hxxp://www.shop[.]test/a\nshop.test\nSHOP.test\npay.shop.test\nx.example\n", "ann", "why")
    assert outcome.summary == "3 reports on 1 domain. Dropped: 1 outside our zones."
    assert [url for _, url in reports()] == ["", "http://pay.shop.test/", "http://www.shop.test/a"]
    assert set(Report.objects.values_list("source", "note", "dispatched_at")) == {("ann", "why", None)}
    assert [event.what for event in Case.objects.get(problem="reported").events.all()] == ["Reported by ann."] * 3
    domain = Domain.objects.get(due_at__lte=timezone.now())
    assert domain.name == "shop.test" and domain.reported_at <= domain.due_at


def test_reporting_is_one_transaction(load, monkeypatch):
    load(["shop.test"])
    monkeypatch.setattr(cases, "add_reports", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report_text("shop.test\nnew.test", "ann")
    assert reports() == [] and Domain.objects.get().reported_at is None


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("a.b.shop.co.test", "shop.co.test"),
        ("www.unlisted.test", "unlisted.test"),
        ("www.unlisted.co.test", "unlisted.co.test"),
        ("www.by-hand.example", "by-hand.example"),
        ("gone.test", "no longer in the zone"),
        ("shop.com", "outside our zones"),
        ("shop.test.example", "outside our zones"),
        ("192.0.2.1", "an IP address, not a domain"),
    ],
)
def test_which_domain_a_host_belongs_to(load, host, expected):
    load(["com"], ".")
    load(["gone.test", "shop.test", "co.test"])
    load(["shop.co.test"], "co.test")
    Domain.objects.filter(name="gone.test").update(active=False)
    Domain.objects.create(name="by-hand.example")
    outcome = report_text(host, "ann")
    assert [each.domain.name for each in outcome.reports] + list(outcome.dropped) == [expected]
    if "unlisted" in host:
        assert Domain.objects.get(name=expected).zone.name == expected.partition(".")[2]


def test_before_any_import_the_registrable_domain_is_accepted():
    report_text("https://a.shop.co.uk/x", "ann")
    assert Domain.objects.values_list("name", "zone").get() == ("shop.co.uk", None)


def test_the_command_takes_names_urls_and_files(load, tmp_path, capsys):
    load(["a.test"])
    (tmp_path / "list.txt").write_text("b[.]test\nc.example\n")
    with pytest.raises(CommandError, match=r"missing\.txt.*Nothing was reported"):
        call_command("report", "a.test", "missing.txt")
    with pytest.raises(CommandError, match="no name or URL"):
        call_command("report", "nonsense")
    assert reports() == []
    call_command("report", "hxxp://a[.]test/x.txt", tmp_path / "list.txt")
    assert reports() == [("a.test", "http://a.test/x.txt"), ("b.test", "")]
    assert "Dropped c.example: outside our zones" in capsys.readouterr().err


def fetch_after(hours):
    with time_machine.travel(timezone.now() + timedelta(hours=hours)):
        fetch_due_feeds(use_network=True)
    return Feed.objects.latest("id")


def test_a_feeds_entry_is_reported_once(load, list_server):
    load(["a.test", "b.test"])
    Feed.objects.create(name="first", address=list_server.url, every_minutes=60)
    listed = b"url,url_status\nhttp://a.test/1,\nhttp://x.example/,\nhttp://b.test/,offline\nhttp://late.test/,\n"
    list_server.replies["/"] = listed
    summary = "1 report on 1 domain. Dropped: 1 outside our zones; 1 offline; 1 not imported yet."
    assert fetch_after(0).summary == summary
    assert "zonewatch" in list_server.requests[0][1]["User-Agent"]

    Report.objects.update(verified_at=timezone.now())
    Domain.objects.update(reported_at=None)
    Feed.objects.create(name="second", address=list_server.url, every_minutes=60)
    assert fetch_after(1).summary == summary  # another source's word is news
    Report.objects.update(verified_at=timezone.now())
    Domain.objects.update(reported_at=None)
    FeedEntry.objects.filter(feed__name="second").delete()
    assert "1 already verified" in fetch_after(2).summary
    assert "1 seen before" in fetch_after(24 * 40).summary
    assert len(reports()) == 2 and not Domain.objects.exclude(reported_at=None).exists()

    load(["late.test"])
    Feed.objects.filter(name="second").delete()
    list_server.replies["/"] = listed + b"http://a.test/2,\n"
    fetch_after(24 * 41)
    assert [url for _, url in reports()] == [
        "http://a.test/1",
        "http://a.test/1",
        "http://a.test/2",
        "http://late.test/",
    ]


def test_a_broken_feed_raises_an_alarm_and_the_next_is_still_fetched(load, list_server):
    load(["a.test"])
    list_server.replies |= {"/broken": b"Rate limit exceeded\n", "/hosts": b"0.0.0.0 a.test\n"}
    for name in ("broken", "hosts"):
        Feed.objects.create(name=name, address=f"{list_server.url}/{name}", every_minutes=60)
    assert fetch_after(0).succeeded_at
    assert reports() == [("a.test", "")]
    assert 'abuse feed "broken" failed' in Alarm.objects.get().message


def test_admin_pages(admin_client, client, django_user_model, load, tmp_path):
    load(["a.test"])
    (tmp_path / "feed").write_text("http://a.test/<b>\n")
    data = {"name": "ours", "address": tmp_path / "feed", "every_minutes": 60, "enabled": "on"}
    admin_client.post("/admin/abuse/feed/add/", data)
    feed = fetch_after(0)
    assert "1 report on 1 domain" in admin_client.get("/admin/abuse/feed/").text
    for page in ("", "?q=A.test", f"{Report.objects.get().pk}/change/"):
        assert "hxxp://a.test/&lt;b&gt;" in admin_client.get(f"/admin/abuse/report/{page}").text
    admin_client.post(f"/admin/abuse/feed/{feed.pk}/delete/", {"post": "yes"})
    assert not Feed.objects.exists()

    client.force_login(django_user_model.objects.create_user("nobody", is_staff=True))
    assert client.post("/admin/abuse/report/add/", {"text": "a.test"}).status_code == 403


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_paste_a_suspicious_list_in_a_browser(admin_page, live_server, load):
    load(["shop.test"])
    admin_page.goto(f"{live_server.url}/admin/abuse/report/")
    admin_page.get_by_role("link", name="Paste a suspicious list").click()
    admin_page.get_by_label("Names or URLs").fill("hxxp://shop[.]test/pay\nelsewhere[.]example\n<script>")
    admin_page.get_by_role("button", name="Report").click()
    assert "1 report on 1 domain" in admin_page.inner_text(".messagelist")
    dropped = admin_page.inner_text("#dropped")
    assert "elsewhere.example: outside our zones" in dropped and 'line 3: "<script>"' in dropped
    assert reports() == [("shop.test", "http://shop.test/pay")]


def test_domains_are_locked_by_id_before_any_is_changed(db):
    zone = Zone.objects.get_or_create(name="test")[0]
    for name in ("z.test", "y.test"):
        Domain.objects.create(name=name, zone=zone)
    with CaptureQueriesContext(connection) as queries:
        assert len(report_text("y.test\nz.test", "tester").reports) == 2
    first = next(each["sql"] for each in queries if re.search(r'"id" IN|^UPDATE|^INSERT', each["sql"]))
    assert first.startswith("SELECT") and "ORDER BY" in first
    assert ("FOR NO KEY UPDATE" in first) == (connection.vendor == "postgresql")
