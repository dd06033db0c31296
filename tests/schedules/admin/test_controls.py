"""The operator's record and notice, the about page, hosts, pauses, opt-outs and the front page."""

import html
import ipaddress
from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from abuse.models import Feed
from core.alarms import raise_alarm
from core.models import Alarm, AuditEntry
from demo.practice import PracticeDomain
from frontier.models import AddressRate, OptOut
from pipeline import dispatch, periodic
from retention import policies
from scans.models import Limit
from scans.opt_outs import OptOutList
from schedules.models import Batch, Category, Host, Interval, Run
from schedules.operations import controls, health, hosts

OPERATOR = {"name": "R&D <Registry>", "email": "c@registry.test", "url": "https://registry.test", "approved_by": "CISO"}
pytestmark = pytest.mark.django_db


@pytest.fixture
def notice(admin_client, settings):
    """Reads the notice of an installation that starts out compliant."""
    settings.ZONEWATCH_DELAY = settings.ZONEWATCH_ADDRESS_RATE = 20
    admin_client.post("/admin/schedules/operator/add/", OPERATOR)
    admin_client.post(
        f"/admin/schedules/host/{controls.this_host().pk}/change/", {"addresses": "192.0.2.7 2001:DB8::7"}
    )

    def read():
        page = admin_client.get("/admin/schedules/operator/").text
        assert "<Registry>" not in page
        return html.unescape(page)

    assert "complies with all" in read()
    assert "NOT" not in read()
    return read


def test_the_notice_names_the_administrator_and_the_scope(notice, add_domains):
    add_domains("a.test")
    assert controls.may_send()
    for text in ("R&D <Registry> <c@registry.test>", "Approved by CISO", "192.0.2.7, 2001:db8::7", "Zones: test."):
        assert text in notice()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda s: setattr(s, "ZONEWATCH_DELAY", 5), "The delay is 5 seconds"),
        (lambda s: setattr(s, "ZONEWATCH_ADDRESS_RATE", 0), "The rate is unlimited"),
        (lambda s: setattr(s, "ZONEWATCH_ALLOW_NETWORKS", [ipaddress.ip_network("10.0.0.0/8")]), "10.0.0.0/8"),
        (lambda s: AddressRate.objects.create(network="192.0.2.0/24", rate=500), "192.0.2.0/24: 500 a second"),
        (lambda s: Run.objects.create(kind="hand", delay=0), "was set to 0 seconds"),
        (lambda s: Run.objects.create(kind="hand", address_rate=0), "was unlimited"),
        (lambda s: Limit.objects.create(data_class="content", days=90), "content is kept for 90 days"),
        (lambda s: Host.objects.update(addresses=""), "No address is published"),
    ],
)
def test_the_notice_says_what_is_not_compliant(notice, settings, change, said):
    change(settings)
    assert notice().count("[NOT COMPLIANT]") == 1
    assert said in notice()


def test_the_notice_follows_the_workers_settings_not_only_the_sites(notice, settings, client):
    def start_worker(delay):
        settings.ZONEWATCH_DELAY = delay
        hosts.heartbeat("web", 1)
        hosts.sign_off()
        settings.ZONEWATCH_DELAY = 20

    start_worker(3)
    assert f"The delay is 3 seconds on {settings.ZONEWATCH_HOST_NAME}" in notice()
    assert "3 seconds or more apart" in client.get("/about/").text
    start_worker(30)
    AddressRate.objects.create(network="192.0.2.0/24", rate=1)
    assert "complies with all" in notice()


def test_the_about_page_is_public_live_and_names_no_domain(notice, admin_client, client, add_domains):
    add_domains("secret.test")
    Category.objects.create(name="secret.test and friends", rule="registrar", value="Secret Ltd")
    Interval.objects.create(category=Category.objects.get(rule="others"), scan_type="dns", days=3)
    Host.objects.create(name="secret-pending")
    texts = {"purpose": "<b>Safety</b>", "data_use": "Staff only.", "announcements": "IPv6 from May."}
    assert "valid URL" in admin_client.post("/admin/schedules/aboutpage/", texts | {"source_url": "javascript:x"}).text
    admin_client.post("/admin/schedules/aboutpage/", texts | {"source_url": "https://code.test/z"})
    policies.set_limit("content", 60, "test", timezone.now().date() + timedelta(days=9))
    page = client.get("/about/").text
    wanted = ["&lt;b&gt;Safety", "Staff only.", "IPv6 from May.", "https://code.test/z", "c@registry.test", "192.0.2.7"]
    for text in [*wanted, "25, 53, 80, 443, 465, 587", "3 days", "365 days", "60 days instead of 30", "User-agent"]:
        assert text in page
    assert "secret" not in page.lower()


def test_the_about_page_works_before_any_set_up(client):
    assert "No operator has been recorded" in client.get("/about/").text


def decide(client, host, decision, state=None):
    client.post(f"/admin/schedules/host/{host.pk}/decide/", {"decision": decision, "state": state or host.state})
    host.refresh_from_db()
    return host.state


def test_a_host_is_admitted_paused_and_removed(admin_client):
    host = Host.objects.create(name="b")
    assert [decide(admin_client, host, each) for each in ("admit", "pause", "admit")] == [
        "admitted",
        "paused",
        "admitted",
    ]
    assert host.admitted_by == "admin"
    assert "IPv4 or IPv6" in admin_client.post(f"/admin/schedules/host/{host.pk}/change/", {"addresses": "x"}).text
    raise_alarm("silent:b", "b has fallen silent")
    admin_client.post(f"/admin/schedules/host/{host.pk}/delete/", {"post": "yes"})
    assert not Host.objects.exists()
    assert not Alarm.objects.filter(cleared_at=None).exists()


@pytest.mark.parametrize(("decision", "state"), [("admit", "admitted"), ("release", "blocked")])
def test_the_admin_decides_about_a_blocked_host(admin_client, decision, state):
    host, now = Host.objects.create(name="b", state="blocked"), timezone.now()
    Batch.objects.create(run=Run.objects.create(kind="scheduled"), host="b", parked=True, wake_at=now, lease_until=now)
    page = admin_client.get(f"/admin/schedules/host/{host.pk}/change/").text
    assert all(text in page for text in ("keeps 1 batch", "Let it go on", "Give its batches to the others"))
    assert admin_client.post(f"/admin/schedules/host/{host.pk}/delete/", {"post": "yes"}).status_code == 403
    assert decide(admin_client, host, "admit", state="paused") == "blocked"  # from a page loaded before the block
    assert Batch.objects.get().parked
    assert decide(admin_client, host, decision) == state
    assert not Batch.objects.get().parked
    assert AuditEntry.objects.get().actor == "admin"


def test_the_front_page_counts_scans_that_have_no_result_yet(admin_client, scanner, add_domains):
    add_domains("a.test", "b.test")
    scanner.approve()
    hosts.heartbeat("", 4)
    assert dispatch.dispatch()
    assert 'Under way now</th><td class="number">2<' in admin_client.get("/admin/").text


def test_a_paused_scan_type_sends_nothing_until_it_is_resumed(admin_client, scanner, practice, add_domains):
    practice.add(PracticeDomain("a.test"))
    add_domains("a.test")
    scanner.approve()
    assert "neither" in admin_client.post("/admin/schedules/pause/pause/", {"scope": "ftp"}, follow=True).text
    assert "web is paused" in admin_client.post("/admin/schedules/pause/pause/", {"scope": "web"}, follow=True).text
    scanner.tick()
    assert not practice.requests
    admin_client.post("/admin/schedules/pause/resume/", {"scope": "web"})
    scanner.tick()
    assert practice.requests
    assert health.scans_per_hour() == 2


@pytest.mark.parametrize(
    ("field", "typed", "stored"),
    [
        ("domain", " Straße.TEST. ", "xn--strae-oqa.test"),
        ("domain", "https://Shop.test:443/page", "shop.test"),
        ("domain", "*.shop.test", "shop.test"),
        ("network", "192.0.2.9/24", "192.0.2.0/24"),
        ("network", "2001:DB8:0::1", "2001:db8::1/128"),
    ],
)
def test_opt_outs_are_normalised(admin_client, field, typed, stored):
    admin_client.post("/admin/frontier/optout/add/", {field: typed, "protocol": "web", "asked_by": "o", "reason": "r"})
    assert getattr(OptOut.objects.get(), field) == stored
    place = (f"www.{stored}", "") if field == "domain" else ("x.test", stored.partition("/")[0])
    assert OptOutList().covers("web", *place)
    assert AuditEntry.objects.get().action == "opt-out added"


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        ("optout", {}, "either a domain or a network"),
        ("optout", {"domain": "a.test", "network": "192.0.2.1"}, "either a domain or a network"),
        ("optout", {"domain": "192.0.2.1"}, "under Network"),
        ("optout", {"domain": "a b.test"}, "a space"),
        ("optout", {"network": "a.test"}, "Enter an IP address"),
        ("optout", {"domain": "a.test", "protocol": "http"}, "valid choice"),
        ("addressrate", {"network": "192.0.2.77/24", "rate": 1}, "already exists"),
        ("addressrate", {"network": "192.0.2.1", "rate": "nan"}, "Enter a number"),
    ],
)
def test_bad_opt_outs_and_rates_are_refused(admin_client, model, fields, message):
    AddressRate.objects.create(network="192.0.2.0/24", rate=5)
    response = admin_client.post(f"/admin/frontier/{model}/add/", {"asked_by": "o", "reason": "r"} | fields)
    assert [message in error for errors in response.context["errors"] for error in errors] == [True]


def test_the_backlog_is_counted_by_category_and_bounded(add_domains, monkeypatch, admin_client):
    now = timezone.now()
    add_domains("a.test", "b.test", due_at=now - timedelta(hours=5))
    add_domains("c.test", new_at=now, due_at=now - timedelta(minutes=1))
    add_domains("later.test", due_at=now + timedelta(hours=1))
    add_domains("gone.test", active=False)

    def counts():
        return {category.name: (x.due, x.overdue) for category, x in health.backlog().categories.items() if x.due}

    assert (counts(), health.backlog().total) == ({"New": (1, 0), "Others": (2, 2)}, 3)
    monkeypatch.setattr(health, "PLACED", 1)
    monkeypatch.setattr(health, "COUNTED", 2)
    assert counts() == {"Others": (1, 1)}
    assert "2 or more" in admin_client.get("/admin/").text


def test_the_front_page_notices_silence_a_stopped_beat_and_a_stale_feed(admin_client, time_machine):
    periodic.install_periodic_tasks()
    PeriodicTask.objects.update(last_run_at=timezone.now())
    Feed.objects.create(name="Phish feed", address="/feed", every_minutes=5, succeeded_at=timezone.now())
    hosts.heartbeat("web", 3)
    page = admin_client.get("/admin/").text
    assert "1 worker, 3 slots" in page
    assert not any(text in page for text in ('id="alarms"', ">stale<"))
    time_machine.move_to(timezone.now() + timedelta(minutes=11))
    page = admin_client.get("/admin/").text
    assert page.index("has fallen silent") < page.index("Beat seems not to be running") < page.index('id="scanning"')
    assert ">stale<" in page
    assert "has fallen silent" in admin_client.get("/admin/core/alarm/").text
