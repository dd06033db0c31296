"""A greeting that takes long is waited for in the background."""

import json
import threading
from dataclasses import replace

import pytest

from demo.practice import PracticeDomain, PracticeMail
from scans.probes.contacts import Blocked
from scans.probes.contract import Done, Failed, Waiting
from scans.probes.smtp import conversations, dialogue, scheduler
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.probe import probe_smtp
from tests.scans.probes.smtp.test_probe import FIRST, SECOND, USUAL, scan, serve, target
from tests.support.probes import run_to_end
from tests.support.servers import wait_until


@pytest.fixture
def context(practice_context, monkeypatch):
    monkeypatch.setattr(conversations, "PATIENCE", 0.05)
    monkeypatch.setattr(scheduler, "_BUSY_WAIT", 0.05)
    yield replace(MailContext.of(practice_context), greeting_timeout=30, close_database=lambda: None)
    wait_until(lambda: not practice_context.gate.held, "the claims to be released")


@pytest.fixture
def greeting(monkeypatch):
    """Servers with a pause greet once this is set."""
    allowed = threading.Event()
    monkeypatch.setattr("demo.practice.mail_servers.sleep", lambda pause: pause and allowed.wait(30))
    yield allowed
    allowed.set()


def test_others_finish_while_one_connection_waits_for_its_greeting(practice, context, greeting):
    late = PracticeMail(teaser=b"220-mail.a.test ESMTP\r\n", pause=1)
    practice.add(PracticeDomain("a.test", mail=[late, PracticeMail("mail.b.test")]))
    prompt = run_to_end(probe_smtp, context, [target({"mail.b.test": [SECOND]})])["a.test"][-1]
    for _ in range(2):
        waiting, done = probe_smtp(context, [USUAL, target({"mail.b.test": [SECOND]})])
        assert (type(waiting), done) == (Waiting, prompt)
    greeting.set()
    (session,) = scan(context).sessions(25)
    assert (session.code, session.starttls) == (220, True)
    assert session.banner == ("mail.a.test ESMTP", "mail.a.test ESMTP Postfix")
    assert [each.address for each in practice.connections].count(FIRST) == 1


def test_the_greeting_has_its_own_time_and_the_rest_starts_afresh(practice, context):
    serve(practice, pause=1.2)
    assert scan(replace(context, connector=practice.connector(timeout=1))).sessions(25)[0].starttls


def test_a_greeting_that_never_ends_is_a_timeout(practice, context):
    serve(practice, teaser=b"220-wait\r\n", banner=b"")
    (session,) = scan(replace(context, greeting_timeout=0.7)).sessions(25)
    assert (session.code, session.error_kind, len(practice.connections)) == (None, "timeout", 1)


def test_a_late_failure_that_is_ours_is_not_shared(practice, context, greeting):
    def review(context, contacts):
        if any(each.failed for each in contacts):
            raise Blocked("all servers turn us away")

    serve(practice, pause=1, banner=b"554 listed\r\n")
    assert isinstance(probe_smtp(replace(context, review=review), [USUAL])[0], Waiting)
    greeting.set()
    wait_until(lambda: not context.gate.held, "the end of the conversation")
    assert f"smtp:{FIRST}:25" not in context.shared.recall([FIRST])


def test_a_late_fault_of_ours_ends_the_wait(practice, context, greeting, monkeypatch):
    monkeypatch.setattr(dialogue, "shake_hands", None)
    serve(practice, pause=1)
    assert isinstance(probe_smtp(context, [USUAL])[0], Waiting)
    greeting.set()
    assert isinstance(run_to_end(probe_smtp, context, [USUAL])["a.test"][-1], Failed)
    assert len(practice.connections) == 1


def test_a_process_with_too_many_waits_in_place(practice, context, monkeypatch):
    monkeypatch.setattr(conversations, "_MAX_DETACHED", 0)
    serve(practice, pause=0.5)
    assert isinstance(probe_smtp(context, [USUAL])[0], Done)


@pytest.mark.parametrize("mode", ["embedded", pytest.param("cluster", marks=pytest.mark.full)])
def test_the_scan_command_prints_the_other_domains_first(practising, practice, greeting, mode, request):
    practising.env["ZONEWATCH_GREETING_TIMEOUT"] = "60"
    if mode == "cluster":
        request.getfixturevalue("cluster")
        practising.start("worker", "--concurrency", 2)
    practice.add(PracticeDomain("late.test", mail=[PracticeMail(pause=1)]), PracticeDomain("b.test"))
    process = practising.start("scan", "late.test", "b.test", "--json")
    wait_until(lambda: "b.test" in process.out.read_text(), "the first record", 60)
    greeting.set()
    assert process.wait(60) == 0
    _, late = map(json.loads, process.out.read_text().splitlines())
    assert (late["labels"]["mail.status"], late["labels"]["mail.starttls"]) == ("ok", True)
    assert sum(each.port == 25 for each in practice.connections) == 1
