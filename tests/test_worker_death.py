"""A command whose embedded worker dies says so and ends, and the next one goes on with its work."""

import json

import pytest

from demo.practice import PracticeDomain
from tests.test_drill import load

pytestmark = pytest.mark.same_on_postgresql


def run_until_death(installation, task, *arguments):
    process = installation.start(*arguments, env={"TEST_DEADLY_TASK": task})
    assert process.wait(100) == 1
    assert "the embedded worker died" in process.err.read_text().splitlines()[-1]
    return process


def test_scan_keeps_what_was_measured(practising, practice):
    practice.add(PracticeDomain("a.test"))
    scan = run_until_death(practising, "zonewatch.classify", "scan", "a.test", "--no-assets", "--json")
    assert json.loads(scan.out.read_text())["labels"]["web.status"] == "ok"


@pytest.mark.parametrize("command", [["tick"], ["serve", "--port", "0"]], ids=["tick", "serve"])
def test_the_next_tick_finishes_unattended_work(practising, practice, command):
    practice.add(domain := PracticeDomain("a.test"))
    load(practising, [domain])
    run_until_death(practising, "zonewatch.classify", *command)
    practice.clear_logs()
    assert "Scanned 1 domain" in practising.run("tick").stdout
    # Assets and standards come after the first verdict.
    assert [request.path for request in practice.requests] == ["/favicon.ico", "/.well-known/security.txt"]


def test_a_crawl_is_paused_and_goes_on(practising, practice):
    practice.add(PracticeDomain("a.test"))
    run_until_death(practising, "zonewatch.crawl", "crawl", "a.test")
    assert "stored 1 page" in practising.run("crawl", "a.test").stdout
