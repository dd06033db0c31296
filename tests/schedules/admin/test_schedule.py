from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from core.models import AuditEntry
from demo.practice import PracticeDomain
from frontier.models import OptOut
from pipeline import periodic
from scans import scan_types
from schedules.admin.domain_page import scan_now_button, schedule_card
from schedules.models import Category, Interval, Replan, Run
from schedules.operations import controls
from schedules.planning import Planner, schedule_table
from schedules.table import read_cell, write_cell

TABLE, ADD = "/admin/schedules/interval/", "/admin/schedules/category/add/"
VIP = {"name": "VIP", "position": 50, "rule": "listed", "watch_days": 30}
pytestmark = pytest.mark.django_db


def loaded(client):
    """What a browser would post back."""
    cells = {field.name: field.value() for field in client.get(TABLE).context["form"]}
    return cells | {f"initial-{name}": value for name, value in cells.items()}


def others():
    return Category.objects.get(rule="others")


@pytest.mark.parametrize(
    ("text", "days"),
    [("7", 7), (" Never ", None), ("12h", 0.5), ("2 weeks", 14), ("1.5 days", 1.5), ("daily", 1), ("5 hours", 5 / 24)],
)
def test_cells_are_read_as_people_write_them(text, days):
    assert read_cell(text) == pytest.approx(days)
    assert read_cell(write_cell(days)) == pytest.approx(days)


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "1e3", "soon", "0.01", "4000", "1,5"])
def test_a_bad_cell_saves_nothing(admin_client, text):
    response = admin_client.post(TABLE, loaded(admin_client) | {f"{others().pk}-dns": "3", f"{others().pk}-web": text})
    assert "Nothing was saved" in response.text
    assert not Interval.objects.exists()


def test_two_admins_edit_the_table_and_both_changes_hold(admin_client):
    page = loaded(admin_client)
    admin_client.post(TABLE, page | {f"{others().pk}-smtp": "never"})
    admin_client.post(TABLE, page | {f"{others().pk}-dns": "2"})
    assert schedule_table()[others()] == {
        "dns": 2,
        "smtp": None,
        "web": 7,
        "content": 28,
        "render": 28,
        "standards": 28,
    }
    assert Replan.objects.count() == 1
    assert AuditEntry.objects.latest("id").detail == "Others, dns: from 7 days to 2 days"


def test_an_auditor_reads_the_table_but_cannot_save_it(client_of):
    client = client_of("auditor")
    assert "28 days" in client.get(TABLE).text
    assert client.post(TABLE, {f"{others().pk}-dns": "1"}).status_code == 403


def test_a_plug_in_gets_a_column_even_while_a_page_is_open(admin_client, monkeypatch):
    page = loaded(admin_client)
    ssh = scan_types.ScanType("ssh", dict, scan_types.DataClass("ssh", "Banners"), usual_days=14)
    monkeypatch.setitem(scan_types.scan_types(), "ssh", ssh)
    assert admin_client.post(TABLE, page).status_code == 302
    assert loaded(admin_client)[f"{others().pk}-ssh"] == "14 days"


def test_a_category_with_a_list_is_added_edited_and_deleted(admin_client, add_domains):
    domains = add_domains("a.test", "xn--strae-oqa.test", "c.test")

    def categories():
        planner = Planner([domain.pk for domain in domains])
        return [planner.plan(domain, timezone.now()).category.name for domain in domains]

    assert admin_client.post(ADD, VIP | {"names": "A.test.\r\n\r\nstraße.test, a.test"}).url == TABLE
    assert categories() == ["VIP", "VIP", "Others"]
    url = f"/admin/schedules/category/{Category.objects.get(name='VIP').pk}"
    assert "xn--strae-oqa.test" in admin_client.get(f"{url}/change/").text
    admin_client.post(f"{url}/change/", VIP | {"names": "a.test c.test"})
    assert categories() == ["VIP", "Others", "VIP"]
    Replan.objects.all().delete()
    admin_client.post(f"{url}/delete/", {"post": "yes"})
    assert categories() == ["Others"] * 3
    assert Replan.objects.exists()
    actions = list(AuditEntry.objects.order_by("id").values_list("action", flat=True))
    assert actions == ["category added", "category changed", "category removed"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"names": "nowhere.test"}, "has not been imported"),
        ({"names": "http://a.test/"}, "a URL"),
        ({"position": 100}, "must be below 100"),
        ({"rule": "others"}, "valid choice"),
        ({"rule": "zone"}, "Name the zone"),
        ({"rule": "new", "value": "test"}, "takes no zone"),
    ],
)
def test_a_category_that_could_not_work_is_refused(admin_client, fields, message):
    assert message in admin_client.post(ADD, VIP | fields).text
    assert Category.objects.count() == 4


def test_the_catch_all_stays_and_stays_last(admin_client, client_of):
    url = f"/admin/schedules/category/{others().pk}"
    assert admin_client.post(f"{url}/delete/", {"post": "yes"}).status_code == 403
    assert "after all other" in admin_client.post(f"{url}/change/", {"name": "Rest", "position": 1}).text
    admin_client.post(f"{url}/change/", {"name": "Rest", "position": 200, "rule": "new"})
    assert others().name == "Rest"
    auditor = client_of("auditor")
    for category in Category.objects.all():
        assert auditor.get(f"/admin/schedules/category/{category.pk}/change/").status_code == 200


def test_the_domain_card_says_why_and_when(rf, admin_user, add_domains, scanner, practice):
    practice.add(PracticeDomain("new.test"))
    request = rf.get("/")
    request.user = admin_user
    (domain,) = add_domains("new.test", new_at=timezone.now())
    assert f"watched until {domain.new_at + timedelta(days=30):%Y-%m-%d}" in schedule_card(request, domain)
    assert schedule_card(request, domain).count("<td>now</td>") == 6
    scanner.scan("new.test", types=list(scan_types.scan_types()))
    domain.refresh_from_db()
    OptOut.objects.create(domain="new.test", protocol="smtp")
    controls.pause("content", "test")
    card = schedule_card(request, domain)
    assert card.count(f"{domain.due_at:%Y-%m-%d %H:%M} UTC") == 2
    assert "opted out" in card
    assert "paused" in card
    assert "Scan now" in scan_now_button(request, domain)
    domain.active = False
    assert "left its zone" in schedule_card(request, domain)


def test_scan_now_and_the_buttons_of_a_run(admin_client, add_domains, scanner, practice):
    practice.add(PracticeDomain("a.test"))
    (domain,) = add_domains("a.test", due_at=None)
    assert admin_client.get(url := f"/admin/schedules/run/domain/{domain.pk}/").status_code == 405
    assert "is queued, but waits" in admin_client.post(url, follow=True).text
    scanner.approve()
    scanner.tick()
    assert scanner.record("a.test")["labels"]["web.status"] == "ok"

    assert (
        "not been imported" in admin_client.post("/admin/schedules/run/add/", {"names": "b.test", "types": "dns"}).text
    )
    assert (
        "0 of 1" in admin_client.post("/admin/schedules/run/add/", {"zone": "test", "types": "dns"}, follow=True).text
    )
    run = Run.objects.latest("id")
    for step, state in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled"), ("resume", "cancelled")]:
        admin_client.post(f"/admin/schedules/run/{run.pk}/steer/", {"step": step})
        run.refresh_from_db()
        assert run.state == state
    assert "1 of 1" in admin_client.get("/admin/schedules/run/").text


def test_a_periodic_task_can_be_switched_off_and_the_front_page_says_so(admin_client):
    periodic.install_periodic_tasks()
    entry = PeriodicTask.objects.get(task="zonewatch.dispatch")
    url = f"/admin/django_celery_beat/periodictask/{entry.pk}/change/"
    assert admin_client.get(url).status_code == 200
    assert "must be set" in admin_client.post(url, {"enabled": "on"}).text
    assert admin_client.post(url, {"interval": entry.interval_id}).status_code == 302
    page = admin_client.get("/admin/").text
    assert "is switched off" in page
    assert "Solar" not in page
