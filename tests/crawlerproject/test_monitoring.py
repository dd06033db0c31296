import json
import logging
import re
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from abuse.models import Feed
from crawlerproject import checkup, logs
from demo.practice import PracticeDomain
from schedules.operations import controls
from tests.support.installation import ROOT

HOSTILE = 'x\nERROR forged: "\x1b[2J\u202e\udc80\x9b'


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_follow_the_database(api_client_of, scanner, practice, add_domains):
    client = api_client_of("auditor", scopes=["metrics"])
    practice.add(PracticeDomain("a.test"))
    add_domains("a.test")
    Feed.objects.create(name='a "feed"\n', address="/feed", every_minutes=5, error="gone")
    before = scrape(client)
    scanner.approve()
    scanner.tick()
    controls.pause("smtp", "test")
    after = scrape(client)
    for key, values in {
        ("zonewatch_due_domains",): (1, 0),
        ("zonewatch_scans_total", "scheduled"): (0, 1),
        ("zonewatch_paused", "smtp"): (0, 1),
        ("zonewatch_hosts", "admitted"): (0, 1),
        ("zonewatch_feed_failing", 'a "feed"\n'): (1, 1),
    }.items():
        assert (before[key], after[key]) == values, key


def test_the_alerts_and_the_manual_name_the_real_metrics(api_client_of):
    served = set(re.findall(r"# TYPE (\w+)", api_client_of("admin").get("/metrics").text))
    in_alerts = set(re.findall(r"zonewatch_\w+", (ROOT / "deploy/alerts.yml").read_text()))
    assert in_alerts
    assert in_alerts <= served
    assert set(re.findall(r"zonewatch_\w+", (ROOT / "docs/monitoring.md").read_text())) == served


def test_liveness_needs_no_database(client):
    assert client.get("/healthz").status_code == 200  # this test is barred from the database


@pytest.mark.django_db
def test_readiness_fails_with_the_broker_and_keeps_the_cause_to_itself(client, monkeypatch):
    assert client.get("/readyz").status_code == 200

    def refuse():
        raise OSError("redis://secret-host refused")

    monkeypatch.setattr(checkup, "check_broker", refuse)
    response = client.get("/readyz")
    assert (response.status_code, response.json()) == (503, {"status": "failed", "database": "ok", "broker": "failed"})


@pytest.mark.django_db
def test_readiness_fails_on_a_full_disk(client, settings):
    settings.ZONEWATCH_MIN_FREE_DISK = 10**12
    response = client.get("/readyz")
    assert (response.status_code, response.json()["disk"]) == (503, "failed")


@pytest.mark.parametrize("formatter", [logs.Plain(), logs.Json()])
def test_crawled_text_stays_text_in_a_log(formatter):
    try:
        raise ValueError(HOSTILE)
    except ValueError:
        text = formatter.format(logging.LogRecord("z", logging.ERROR, "", 0, "banner %s", (HOSTILE,), sys.exc_info()))
    first, *rest = text.splitlines()
    assert all(line.isprintable() for line in (first, *rest))
    assert all(line.startswith("    ") for line in rest)
    if isinstance(formatter, logs.Json):
        assert json.loads(text)["message"].startswith('banner x ERROR forged: "')
        assert "ValueError" in json.loads(text)["exception"]
