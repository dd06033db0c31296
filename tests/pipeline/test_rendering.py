"""Rendering in the task graph: who has cause, what is fetched for the browser, and what happens without one."""

import base64
import gzip
import json
import re
from collections import Counter
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from abuse.models import Case
from abuse.suspicious.reporting import report_text
from classification.rendered_inputs import NOTES
from demo.practice import PracticeDomain, Reply, html, redirect, showcase_pages
from pipeline import dispatch
from pipeline import rendering as routing
from pipeline.tasks.graph import servable_queues
from scans.models import Capture, Domain, Screenshot
from schedules import runs
from schedules.models import Batch, Job, RenderPolicy
from schedules.operations import hosts
from tests.fixtures.scanning import work_through
from tests.support.servers import wait_until

TEXT = "<p>We bake our bread every morning, and sell it in the shop until the evening.</p>" * 12
PHISH = showcase_pages.phishing("PayPal")
KIT = f'document.write(atob("{base64.b64encode(PHISH.encode()).decode()}"))'
SHELL = html("", '<div id="app"></div><script src="/app.js"></script>')
APP = {
    "/": SHELL,
    "/app.js": "fetch('/text?at=' + Date.now()).then(reply => reply.text()).then(text => app.innerHTML = text)",
    "/text": TEXT,
}


def requested(practice):
    return Counter(f"{each.host}{each.path.partition('?')[0]}" for each in practice.requests)


def test_without_a_browser_a_shell_is_not_called_clean(scanner, practice):
    practice.add(PracticeDomain("app.test", pages=APP))
    practice.add(PracticeDomain("plain.test", pages={"/": html("Bakery", TEXT)}))
    records = scanner.scan("app.test", "plain.test")
    app, plain = records["app.test"], records["plain.test"]
    assert (app["scans"]["render"]["status"], app["render"]["skipped"]) == ("skipped", "ZONEWATCH_CHROMIUM is off")
    assert "abuse.flagged" not in app["labels"]
    assert (plain["scans"]["render"], plain["labels"]["abuse.flagged"]) == ({"status": "not_scanned"}, False)
    assert "render" not in servable_queues()


def test_the_policy_is_the_admins_and_a_request_overrules_it(scanner, practice, admin_client):
    practice.add(PracticeDomain("app.test", pages=APP))
    admin_client.post(reverse("admin:schedules_renderpolicy_changelist"), {"flagged": "on"})
    assert str(RenderPolicy.current()) == "flagged domains"
    assert "mostly script" not in admin_client.get("/about/").text
    assert scanner.scan("app.test")["app.test"]["render"] is None
    assert scanner.scan("app.test", types=["render"])["app.test"]["render"]["skipped"]


def test_scans_go_on_when_the_last_browser_has_gone(scanner, practice, monkeypatch):
    practice.add(PracticeDomain("app.test", pages={"/": SHELL}))
    monkeypatch.setattr(routing, "slots", lambda run: 1)
    hosts.heartbeat("", 1)
    run = runs.start_by_hand(["app.test"], runs.checked_types(None), "test", max_assets=0)
    work_through(dispatch.feed(run))
    assert [batch.stage for batch in dispatch.feed(run)] == ["render"]  # whose message nobody takes

    monkeypatch.setattr(routing, "slots", lambda run: 0)
    for model in (Batch, Job):
        model.objects.update(wake_at=timezone.now() - timedelta(minutes=2))
    for _ in range(2):
        work_through(dispatch.feed(run))
    assert runs.close_finished(run)
    assert scanner.record("app.test")["scans"]["render"]["status"] == "skipped"


@pytest.mark.full
def test_pages_are_judged_as_a_browser_shows_them(scanner, practice, rendering):
    borrowed = html("", '<script src="https://cdn.test/kit.js"></script>')
    sites = {
        "app.test": APP,
        "cdn.test": {"/kit.js": KIT},
        "one.test": {"/": borrowed},
        "two.test": {"/": borrowed},
        "framed.test": {
            "/": html("Hello", '<iframe src="/in" style="width:100%;height:100vh"></iframe>'),
            "/in": PHISH,
        },
        "barred.test": {"/": SHELL, "/app.js": KIT, "/robots.txt": "User-agent: *\nDisallow: /app.js"},
    }
    for name, pages in sites.items():
        practice.add(PracticeDomain(name, pages=pages, canonical=f"https://{name}"))
    records = scanner.scan(*sites.keys() - {"cdn.test"})
    flags = {name: record["labels"].get("abuse.flagged") for name, record in records.items()}
    assert flags == {"app.test": False, "one.test": True, "two.test": True, "framed.test": True, "barred.test": None}
    assert records["app.test"]["labels"]["content.language"] == "en"
    assert records["framed.test"]["labels"]["web.title"] == "Hello"
    assert records["framed.test"]["labels"]["abuse.phishing_reasons"][-1] == NOTES["frame"]
    counts = requested(practice)
    paths = ["cdn.test/kit.js", "app.test/app.js", "app.test/text", "barred.test/app.js"]
    assert [counts[path] for path in paths] == [1, 1, 1, 0]

    call_command("reclassify")
    assert scanner.record("one.test")["labels"] == records["one.test"]["labels"]
    later = scanner.scan("one.test", "app.test", types=["web"])
    assert (later["one.test"]["labels"]["abuse.phishing"], later["app.test"]["labels"]["content.language"]) == (
        True,
        "en",
    )


@pytest.mark.full
def test_a_reported_url_is_followed_kept_from_researchers_and_erased(
    scanner, practice, rendering, ours, client, admin_client, django_user_model, content_store
):
    onward = html("", '<script>location.replace("https://" + "landing.test/go")</script>')
    practice.add(PracticeDomain("shop.test", pages={"/": html("Bakery", TEXT), "/secret/": onward}))
    practice.add(
        PracticeDomain("landing.test", pages={"/go": redirect("/in"), "/in": Reply(PHISH, content_type="text/html")})
    )
    shop = ours("shop.test")
    scanner.approve()
    report_text("https://shop.test/secret/", "test")
    scanner.tick()

    record = scanner.record("shop.test")
    assert (record["labels"]["abuse.phishing"], record["labels"]["web.title"]) == (True, "Bakery")
    reported = Screenshot.objects.get(main=False)
    assert (reported.url, reported.final_url) == ("https://shop.test/secret/", "https://landing.test/in")
    picture = reverse("admin:scans_domain_screenshot", args=[shop.pk, reported.pk])
    assert admin_client.get(picture).content.startswith(b"\xff\xd8")
    page = reverse("admin:scans_domain_change", args=[shop.pk])
    assert picture in admin_client.get(page).text
    case = Case.objects.get(domain=shop)
    assert list(case.urls.values_list("url", "signals")) == [(reported.url, ["phishing"])]
    assert picture in admin_client.get(reverse("admin:abuse_case_change", args=[case.pk])).text

    researcher = django_user_model.objects.create_user("researcher", is_staff=True)
    researcher.groups.add(Group.objects.get(name="researcher"))
    client.force_login(researcher)
    assert client.get(picture).status_code == 404
    seen = client.get(page).text + json.dumps(client.get(reverse("admin:scans_domain_record", args=[shop.pk])).json())
    assert "/screenshot/" in seen
    assert re.findall(r".{0,80}(?:/secret|landing.test/).{0,40}", seen) == []

    Domain.objects.get_or_create(name="landing.test")
    call_command("erase", "landing.test")
    assert [each.main for each in Screenshot.objects.all()] == [True]
    assert not Capture.objects.filter(url__contains="landing.test").exists()
    call_command("erase", "shop.test")
    assert not Screenshot.objects.exists()
    assert not any(b"JFIF" in gzip.decompress(path.read_bytes()) for path in content_store.rglob("*.gz"))


@pytest.mark.full
def test_a_scan_without_assets_still_runs_the_scripts(scanner, practice, rendering):
    practice.add(PracticeDomain("kit.test", pages={"/": SHELL, "/app.js": KIT}))
    assert scanner.scan("kit.test", max_assets=0)["kit.test"]["labels"]["abuse.phishing"] is True
    assert not Capture.objects.filter(url__endswith=".js").exists()


@pytest.mark.full
def test_an_analyst_sees_screenshots_and_finds_look_alikes(scanner, practice, rendering, ours, admin_client):
    drawn = html("", f"<script>{KIT}</script>")
    practice.add(*(PracticeDomain(name, pages={"/": drawn}) for name in ("one.test", "two.test")))
    ours("one.test")
    two = ours("two.test")
    scanner.scan("one.test", "two.test")
    thumbnail = reverse("admin:scans_domain_thumbnail", args=[two.pk, Screenshot.objects.get(domain=two).pk])
    assert thumbnail in admin_client.get(reverse("admin:abuse_case_changelist")).text
    assert admin_client.get(thumbnail)["Content-Type"] == "image/jpeg"

    case = Case.objects.get(domain__name="one.test")
    assert "Similar screenshot" in admin_client.get(reverse("admin:abuse_case_change", args=[case.pk])).text
    query = {"kind": "screenshot", "value": Screenshot.objects.get(domain=case.domain).image_hash}
    assert thumbnail in admin_client.get(reverse("admin:abuse_case_related", args=[case.pk]), query).text


@pytest.mark.full
def test_only_a_worker_with_a_browser_takes_the_queue(cluster, practising, practice, chromium):
    practice.add(PracticeDomain("kit.test", pages={"/": html("", f"<script>{KIT}</script>")}))
    assert "is off" in practising.run("worker", "--queues", "render", expect=1).stderr
    practising.start("worker", "-c", "1")
    record = json.loads(practising.run("scan", "kit.test", "--json").stdout)
    assert record["render"]["skipped"] == "no worker takes the queue render"

    practising.start("worker", "--queues", "render", "-c", "1", env={"ZONEWATCH_CHROMIUM": chromium})
    wait_until(lambda: "running for render" not in practising.run("doctor", expect=None).stdout, "the worker")
    record = json.loads(practising.run("scan", "kit.test", "--json").stdout)
    assert record["labels"]["abuse.phishing"] is True
