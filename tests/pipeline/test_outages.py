"""A host that is shut out of one scan type blames no domain, and makes up for it afterwards."""

import errno
import json
import socket
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from core.models import Alarm
from demo.practice import Misbehaviour, PracticeDomain, PracticeMail, Reply, addresses, html
from frontier.gate import DatabaseGate
from pipeline import dispatch
from pipeline.stages import run_stage
from scans.models import Domain, Observation, SharedMeasurement
from scans.probes.smtp import conversations, dialogue
from schedules import runs
from schedules.due_times import due_domains
from schedules.models import Batch, Job
from schedules.operations import controls, hosts
from tests.fixtures.scanning import work_through
from tests.support.firewall import closed_ports
from tests.support.servers import wait_until

MAIL = ["dns", "smtp"]
QUEUES = "dns smtp web classify"


def with_mail(practice, count, start=0, **behaviour):
    """Adds domains that each have their own mail server. Gives their names."""
    names = [f"m{number}.test" for number in range(start, start + count)]
    practice.add(*(PracticeDomain(name, www=False, mail=[PracticeMail(**behaviour)]) for name in names))
    return names


def with_sites(practice, count, page):
    """Adds domains that each have their own web server. Gives their names."""
    servers = dict(enumerate(addresses.WEB_SERVERS[:count]))
    practice.add(*(PracticeDomain(f"w{n}.test", [each], www=False, pages={"*": page}) for n, each in servers.items()))
    return [f"w{number}.test" for number in servers]


def statuses(records, label="mail.status"):
    return [record["labels"].get(label) for record in records.values()]


def alarms():
    return list(Alarm.objects.filter(cleared_at=None).values_list("message", flat=True))


def count(kind):
    return Observation.objects.filter(kind=kind).count()


@pytest.mark.parametrize("how", ["reset", "unreachable", "drop"])
def test_a_closed_port_25_records_no_mail_scan_and_lets_the_others_go_on(scanner, practice, how):
    names = with_mail(practice, 6)
    with closed_ports(practice, [25], how):
        found = scanner.scan(*names)
    assert statuses(found) == [None] * 6
    assert statuses(found, "web.status") == ["ok"] * 6
    assert not count("smtp")
    assert not SharedMeasurement.objects.filter(name__contains=":25").exists()
    assert "port 25" in alarms()[0]

    assert statuses(scanner.scan(names[0], types=MAIL)) == ["ok"]
    assert not alarms()


def test_one_domain_is_enough_if_servers_greeted_before(scanner, practice):
    scanner.scan(*with_mail(practice, 3), types=MAIL)
    (new,) = with_mail(practice, 1, start=3)
    with closed_ports(practice, [25]):
        assert statuses(scanner.scan(new, "m0.test", types=MAIL)) == [None, "ok"]
    assert count("smtp") == 3
    assert alarms()


def test_one_domain_is_enough_if_its_server_greets_on_another_port(scanner, practice):
    (name,) = with_mail(practice, 1, ports=(25, 587))
    with closed_ports(practice, [25]):
        assert statuses(scanner.scan(name, types=MAIL)) == [None]


def test_one_domain_is_enough_if_this_machine_forbids_the_connection(scanner, practice, monkeypatch):
    (name,) = with_mail(practice, 1)
    forbidden, connect = practice.address_map[addresses.MAIL_SERVERS[0], 25], socket.socket.connect_ex
    monkeypatch.setattr(
        socket.socket, "connect_ex", lambda sock, to: errno.EPERM if to == forbidden else connect(sock, to)
    )
    assert statuses(scanner.scan(name, types=MAIL)) == [None]
    assert alarms()

    # Once others answer, only that address is left untried.
    assert statuses(scanner.scan(name, *with_mail(practice, 1, start=1), types=MAIL)) == [None, "ok"]
    assert not alarms()


def test_an_answer_over_ipv6_does_not_clear_ipv4(scanner, practice):
    names = with_mail(practice, 6)
    with_mail(practice, 1, start=6, addresses=[addresses.MAIL_V6])
    six = practice.address_map[addresses.MAIL_V6, 25]
    with closed_ports(practice, [25]):
        practice.address_map[addresses.MAIL_V6, 25] = six
        assert "unreachable" not in statuses(scanner.scan(*names, "m6.test", types=MAIL))


@pytest.mark.parametrize("with_controls", [False, True])
def test_a_few_dead_or_refusing_servers_are_recorded(scanner, practice, with_controls):
    if with_controls:
        scanner.scan(*with_mail(practice, 5, start=10), types=MAIL)
    names = with_mail(practice, 3, ports=())
    names += with_mail(practice, 1, start=3, banner=Misbehaviour.RESET) + with_mail(
        practice, 1, start=4, banner=b"554 no\r\n"
    )
    assert statuses(scanner.scan(names[0], types=MAIL)) == ["unreachable"]
    assert statuses(scanner.scan(*names, types=MAIL)) == [*["unreachable"] * 4, "refused"]
    assert not alarms()


def test_many_dead_servers_cost_one_control_a_conversation(scanner, practice):
    scanner.scan(*with_mail(practice, 5, start=10), types=MAIL)
    practice.clear_logs()
    assert statuses(scanner.scan(*with_mail(practice, 8, ports=()), types=MAIL)) == ["unreachable"] * 8
    assert sum(each.port == 25 for each in practice.connections) == 1


def test_a_few_servers_that_stop_answering_are_recorded(scanner, practice):
    scanner.scan(*with_mail(practice, 10), types=MAIL)
    assert statuses(scanner.scan(*with_mail(practice, 3, banner=b"554 no\r\n"), types=MAIL)) == ["refused"] * 3
    assert not alarms()


def test_a_new_installation_that_began_with_dead_servers_is_not_stuck(scanner, practice):
    dead = with_mail(practice, 6, ports=())
    assert statuses(scanner.scan(*dead, types=MAIL)) == [None] * 6
    assert statuses(scanner.scan(*with_mail(practice, 1, start=6), types=MAIL)) == ["ok"]
    assert statuses(scanner.scan(*dead, types=MAIL)) == ["unreachable"] * 6


@pytest.mark.parametrize(
    "behaviour",
    [
        {"banner": b"554 5.7.1 listed\r\n"},
        {"banner": b"421 4.7.0 later\r\n"},
        {"banner": Misbehaviour.RESET},
        {"replies": {"EHLO": b"550 listed\r\n", "HELO": b"550 listed\r\n"}},
    ],
)
def test_a_block_list_that_half_of_the_servers_use_is_an_outage(scanner, practice, behaviour):
    names = with_mail(practice, 12)
    scanner.scan(*names, types=MAIL)
    with_mail(practice, 6, **behaviour)
    assert statuses(scanner.scan(*names, types=MAIL)) == ["ok"] * 12
    assert count("smtp") == 12
    assert "6 of 12" in alarms()[0]


def test_missed_scans_wait_without_a_loop_and_are_made_up(scanner, practice, ours, settings):
    settings.ZONEWATCH_BATCH_SIZE = 2
    scanner.approve()
    names = with_mail(practice, 8)
    for name in names[:4]:
        ours(name)
    scanner.tick()
    for name in names[4:]:
        ours(name)
    with closed_ports(practice, [25]):
        scanner.tick()
        runs.request_scan(Domain.objects.filter(name=names[0]), "test", types=MAIL)
        scanner.tick()
        assert not due_domains(timezone.now()).exists()
        assert (count("smtp"), count("web"), count("dns"), len(alarms())) == (4, 8, 9, 1)
        with time_machine.travel(time.time() + 600):
            hosts.heartbeat(QUEUES, 1)
            assert alarms()
    with time_machine.travel(time.time() + 1200):
        hosts.heartbeat(QUEUES, 1)
        assert not alarms()
        scanner.tick()
        made_up = Observation.objects.filter(kind="smtp", collected_at__gt=timezone.now() - timedelta(minutes=5))
        assert set(made_up.values_list("domain__name", flat=True)) >= {names[0], *names[4:]}
        assert [scanner.record(name)["labels"]["mail.status"] for name in names] == ["ok"] * 8


def test_another_host_takes_over(scanner, practice, ours, settings, monkeypatch):
    monkeypatch.setattr("schedules.operations.outages._HAND_OVER", 0)
    settings.ZONEWATCH_EMBEDDED = False
    scanner.approve()
    first = settings.ZONEWATCH_HOST_NAME
    names = with_mail(practice, 6)
    for name in names:
        ours(name)
    for settings.ZONEWATCH_HOST_NAME in ("second", first):
        controls.admit(hosts.heartbeat(QUEUES, 1), "test")
    (batch,) = dispatch.dispatch()
    with closed_ports(practice, [25]):
        for stage in ("dns", "smtp"):
            run_stage(batch.pk, batch.token, stage)
    assert all("smtp" in job.todo for job in Job.objects.all())
    settings.ZONEWATCH_HOST_NAME = "second"
    work_through(Batch.objects.all())
    assert [scanner.record(name)["labels"]["mail.status"] for name in names] == ["ok"] * 6
    assert alarms()[0].startswith(first)


@pytest.mark.parametrize("page", [Reply("no", 403), Misbehaviour.RESET, None])
def test_web_servers_that_all_turn_us_away_are_an_outage(scanner, practice, page):
    names = with_sites(practice, 6, html("Home"))
    scanner.scan(*names, types=["web"])
    if page:
        with_sites(practice, 6, page)
    with closed_ports(practice, [] if page else [80, 443]):
        found = scanner.scan(*names[:2], types=["dns", "web", "content"])
    assert statuses(found, "web.status") == ["ok"] * 2
    assert (count("dns"), count("web"), count("content")) == (2, 6, 0)
    assert "web scans" in alarms()[0]

    with_sites(practice, 6, html("Back"))
    assert statuses(scanner.scan(*names, types=["web"]), "web.title") == ["Back"] * 6
    assert not alarms()


def test_web_servers_that_never_answered_and_a_few_that_stop_are_recorded(scanner, practice):
    names = with_sites(practice, 8, Misbehaviour.RESET)
    assert statuses(scanner.scan(*names, types=["web"]), "web.status") == ["unreachable"] * 8
    scanner.scan(*with_sites(practice, 8, html("Home")), types=["web"])
    stopped = with_sites(practice, 2, Misbehaviour.RESET)
    assert statuses(scanner.scan(*stopped, types=["web"]), "web.status") == ["unreachable"] * 2
    assert not alarms()


def test_an_admin_can_have_the_failures_recorded(scanner, practice, admin_client):
    scanner.scan(*with_mail(practice, 3), types=MAIL)
    names = with_mail(practice, 3, banner=Misbehaviour.RESET)
    scanner.scan(*names, types=MAIL)
    host = controls.this_host()
    assert "shut out of smtp scans" in admin_client.get(f"/admin/schedules/host/{host.pk}/change/").text
    decision = {"decision": "dismiss", "scan_type": "smtp", "state": host.state}
    admin_client.post(f"/admin/schedules/host/{host.pk}/decide/", decision)
    assert statuses(scanner.scan(*names, types=MAIL)) == ["unreachable"] * 3
    assert not alarms()


@pytest.mark.same_on_postgresql
def test_the_scan_command_ends_and_says_why(practising, practice):
    names = with_mail(practice, 6, ports=())
    for _ in range(2):  # the second finds the alarm already raised
        result = practising.run("scan", *names, "--json")
        assert "smtp scans were left out" in result.stderr
        labels = [json.loads(line)["labels"] for line in result.stdout.splitlines()]
        assert [(each.get("mail.status"), each["web.status"]) for each in labels] == [(None, "ok")] * 6


@pytest.mark.parametrize("known", [False, True])
def test_a_block_that_begins_within_a_batch_is_noticed(scanner, practice, monkeypatch, known):
    def measure_until_blocked(context, host, address, port):
        if port == 25 and address == addresses.MAIL_SERVERS[7] and not blocked:
            wait_until(lambda: len(ended) == 7, "the other conversations")
            blocked.append(firewall.enter_context(closed_ports(practice, [25])))
        measurement = dialogue.measure(context, host, address, port)
        ended.extend([address] if port == 25 else [])
        return measurement

    names, ended, blocked = with_mail(practice, 8), [], []
    if known:
        scanner.scan(*names, types=MAIL)
    monkeypatch.setattr(conversations, "measure", measure_until_blocked)
    with ExitStack() as firewall:
        assert "unreachable" not in statuses(scanner.scan(*names, types=MAIL))
    assert alarms()


def test_web_controls_whose_sites_are_resting_are_not_asked_and_not_counted_out(scanner, practice):
    names = with_sites(practice, 8, html("Home"))
    scanner.scan(*names, types=["web"])
    DatabaseGate(0).claim(names[4:], 0, 60)
    with_sites(practice, 4, Misbehaviour.RESET)
    practice.clear_logs()
    assert statuses(scanner.scan(*names[:4], types=["web"]), "web.status") == ["unreachable"] * 4
    assert {request.host for request in practice.requests} <= set(names[:4])
    assert not alarms()
