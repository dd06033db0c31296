"""What "Scan now" and the front page say when something is not scanned."""

import pytest
from django.urls import reverse
from django.utils import timezone
from lxml import html

from abuse.models import Case
from demo.practice import PracticeDomain, addresses
from frontier.models import OptOut
from pipeline import dispatch
from scans.scan_types import scan_types
from schedules import runs
from schedules.models import Job, Run
from schedules.operations import controls, hosts


@pytest.fixture(params=["domain", "case"])
def press_scan(request, admin_client, add_domains, scanner):
    """Presses the scan button on a domain's page or a case's, and gives the messages."""
    (domain,) = add_domains("a.test")
    scanner.approve()
    hosts.heartbeat("", 1)
    case = Case.objects.create(domain=domain, problem="phishing", deadline=timezone.now())
    urls = {
        "domain": reverse("admin:schedules_run_scan_now", args=[domain.pk]),
        "case": reverse("admin:abuse_case_rescan", args=[case.pk]),
    }
    return lambda: " ".join(map(str, admin_client.post(urls[request.param], follow=True).context["messages"]))


def test_scan_now_starts_nothing_after_an_opt_out(press_scan):
    OptOut.objects.create(domain="a.test")
    assert press_scan() == "Nothing was started: a.test has opted out."
    assert not Run.objects.exists()


def test_scan_now_names_what_it_leaves_out(press_scan):
    OptOut.objects.create(domain="a.test", protocol="smtp")
    controls.pause("web", "test")
    said = press_scan()
    assert "Paused, and so left out: web, content, render." in said
    assert "a.test has opted out: smtp." in said
    assert "web" not in Job.objects.get().todo


def test_a_run_from_the_form_or_the_api_names_what_it_leaves_out(admin_client, api_client_of, add_domains):
    add_domains("a.test", "b.test")
    OptOut.objects.create(domain="a.test")
    api = api_client_of("admin")
    refused = api.post("/api/v1/runs", {"names": ["a.test"]}, content_type="application/json")
    assert (refused.status_code, refused.json()["detail"]) == (400, "Nothing was started: a.test has opted out.")
    form = {"names": "a.test\nb.test", "types": ["dns"]}
    assert "since a.test has opted out: dns." in admin_client.post("/admin/schedules/run/add/", form, follow=True).text
    controls.pause("smtp", "test")
    started = api.post("/api/v1/runs", {"names": ["b.test"]}, content_type="application/json").json()
    assert started["left_out"] == ["Paused, and so left out: smtp."]
    assert set(Job.objects.values_list("domain__name", flat=True)) == {"b.test"}


def test_scan_now_names_an_opt_out_by_network(press_scan, scanner, practice):
    practice.add(PracticeDomain("a.test"))
    scanner.tick()
    OptOut.objects.create(network=addresses.WEB)
    assert "a.test has opted out: web, content" in press_scan()


def front_page(client):
    page = html.fromstring(client.get("/admin/").content)
    badge = page.xpath("//*[@id='scanning']//span")[0]
    return badge.text, "good" in badge.get("class"), page.xpath("//*[@id='backlog']/h2")[0].text_content()


def test_the_front_page_while_scan_types_are_paused(admin_client, scanner, practice, add_domains):
    practice.add(PracticeDomain("a.test"))
    add_domains("a.test")
    scanner.approve()
    for kind in scan_types():
        controls.pause(kind, "test")
    scanner.tick()
    assert front_page(admin_client) == ("not scanning", False, "Waiting for a scan: 1")
    controls.resume("dns", "test")
    scanner.tick()
    assert front_page(admin_client) == ("partly on", False, "Waiting for a scan: 1")
    for kind in scan_types():
        controls.resume(kind, "test")
    scanner.tick()
    assert front_page(admin_client) == ("on", True, "Waiting for a scan: 0")


@pytest.mark.parametrize("stop", [runs.pause_run, runs.cancel_run])
def test_the_front_page_while_todays_run_is_stopped(admin_client, scanner, add_domains, stop):
    add_domains("a.test", "b.test")
    scanner.approve()
    hosts.heartbeat("", 4)
    dispatch.dispatch()
    stop(Run.objects.get(), "test")
    for _ in ("before the dispatcher has seen that", "afterwards"):
        assert front_page(admin_client) == ("no scheduled scans", False, "Waiting for a scan: 2")
        dispatch.dispatch()
