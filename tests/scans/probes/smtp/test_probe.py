import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import time_machine

from demo.practice import Misbehaviour, PracticeDomain, PracticeMail, addresses
from scans.probes.connector import Outage
from scans.probes.contract import Done, Failed, Target, Waiting
from scans.probes.dns.facts import Answer, DnsFacts, HostAddresses, Mx
from scans.probes.smtp import dialogue, plan
from scans.probes.smtp.probe import probe_smtp
from tests.scans.probes.dns.test_outages import cut_uplink
from tests.support.probes import MemoryGate, run_to_end

FIRST, SECOND = addresses.MAIL_SERVERS[:2]
ALL_PORTS = (25, 465, 587)


def answer(values):
    return Answer("ok" if values else "nodata", tuple(values))


def target(hosts, domain="a.test"):
    """`hosts` gives each MX host's addresses."""
    known = {
        name: HostAddresses(answer([a for a in found if ":" not in a]), answer([a for a in found if ":" in a]))
        for name, found in hosts.items()
    }
    mx = tuple(Mx(10 * place, name) for place, name in enumerate(hosts, 1))
    return Target(domain, frozenset({"smtp"}), {"dns": DnsFacts("ok", hosts=known, mx=mx)})


USUAL = target({"mail.a.test": [FIRST]})


def serve(practice, **behaviour):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail(**behaviour)]))


def scan(context, wanted=USUAL):
    return run_to_end(probe_smtp, context, [wanted])[wanted.domain][-1].facts["smtp"]


class OptOut:
    def __init__(self, name):
        self.name = name

    def covers(self, protocol, host, address):
        return protocol == "smtp" and self.name in (host, address)


def test_a_healthy_server_on_three_ports(practice, practice_context):
    serve(practice, ports=ALL_PORTS)
    (done,) = probe_smtp(practice_context, [USUAL])
    sessions = done.facts["smtp"].servers[0].sessions
    assert [(s.port, s.code, s.starttls, s.tls.verdict, s.error) for s in sessions] == [
        (25, 220, True, "valid", ""),
        (465, 220, None, "valid", ""),
        (587, 220, True, "valid", ""),
    ]
    assert sessions[0].banner == ("mail.a.test ESMTP Postfix",)
    assert sessions[0].extensions == ("PIPELINING", "SIZE 10240000", "STARTTLS", "8BITMIME")
    assert tuple(done.certificates) == sessions[0].tls.chain
    assert len(done.certificates) == 2
    said = [(command.verb, command.argument) for command in practice.mail_commands if command.port == 25]
    assert said == [("EHLO", "crawler.test"), ("STARTTLS", ""), ("EHLO", "crawler.test"), ("QUIT", "")]
    assert not practice_context.gate.held


@pytest.mark.parametrize(
    ("behaviour", "code", "starttls", "error"),
    [
        ({"starttls": False}, 220, False, ""),
        ({"cert": "expired"}, 220, True, ""),
        ({"cert": None}, 220, False, "TLS"),
        ({"banner": b"220\n"}, 220, True, ""),
        ({"banner": b"220-one\r\nwrapped\r\n220 two\r\n"}, 220, True, ""),
        ({"banner": b"554 go away\r\n"}, 554, None, ""),
        ({"banner": b"SSH-2.0-OpenSSH_9.2\r\n"}, None, None, "not SMTP"),
        ({"banner": Misbehaviour.ENDLESS}, None, None, "byte cap"),
        ({"banner": b"2" * 100_000}, None, None, "byte cap"),
        ({"banner": Misbehaviour.RESET}, None, None, "reset"),
        ({"replies": {"EHLO": b"500 what?\r\n"}}, 220, False, ""),
        ({"replies": {"EHLO": b"550 not you\r\n", "HELO": b"550 not you\r\n"}}, 220, None, "550"),
        ({"replies": {"EHLO": b"421 later\r\n"}}, 220, None, "421"),
        ({"replies": {"EHLO": Misbehaviour.ENDLESS}}, 220, None, "byte cap"),
        ({"replies": {"STARTTLS": b"454 no key\r\n"}}, 220, None, "454"),
        ({"replies": {"STARTTLS": b"554 no key\r\n"}}, 220, False, "554"),
        ({"replies": {"STARTTLS": b"220 go on\r\n554 injected\r\n"}}, 220, True, ""),
        ({"replies": {"QUIT": Misbehaviour.RESET}}, 220, True, ""),
    ],
)
def test_odd_servers_give_a_result(practice, practice_context, behaviour, code, starttls, error):
    serve(practice, **behaviour)
    (session,) = scan(practice_context).sessions(25)
    assert (session.code, session.starttls) == (code, starttls)
    assert error in session.error if error else not session.error
    assert len(session.banner) <= 40
    assert {command.verb for command in practice.mail_commands} <= {"EHLO", "HELO", "STARTTLS", "QUIT"}


def test_a_banner_is_kept_as_text(practice, practice_context):
    serve(practice, banner=b"220-caf\xe9\0\x1b[2J\r\n220 two\r\n")
    assert scan(practice_context).sessions(25)[0].banner == ("café\ufffd\ufffd[2J", "two")


def test_slow_servers_cost_their_own_domains_one_deadline(practice, practice_context):
    servers = [
        PracticeMail("mute.test", banner=b""),
        PracticeMail("drip.test", banner=Misbehaviour.DRIP),
        PracticeMail("z.test"),
    ]
    practice.add(PracticeDomain("a.test", mail=servers))
    targets = [target({mail.host: mail.addresses}) for mail in practice.domains["a.test"].mail]
    checkpoints = []
    context = replace(practice_context, checkpoint=lambda: checkpoints.append(threading.current_thread()) or True)
    sessions = [done.facts["smtp"].sessions(25)[0] for done in probe_smtp(context, targets)]
    assert [(each.code, each.error) for each in sessions] == [(None, "timed out"), (None, "timed out"), (220, "")]
    assert len(checkpoints) >= 2
    assert set(checkpoints) == {threading.current_thread()}


def test_the_next_address_is_tried_until_one_greets(practice, practice_context):
    serve(practice, addresses=[addresses.MAIL_V6, FIRST])
    facts = scan(practice_context, target({"mail.a.test": [FIRST, addresses.CLOSED, addresses.MAIL_V6]}))
    assert [(s.address, s.code) for s in facts.sessions(25)] == [(addresses.CLOSED, None), (addresses.MAIL_V6, 220)]


def test_a_host_that_is_no_name_gets_no_sni(practice, practice_context):
    serve(practice)
    assert scan(practice_context, target({"\\000" * 70 + ".test": [FIRST]})).sessions(25)[0].starttls


def test_the_number_of_hosts_is_bounded(practice_context):
    facts = scan(practice_context, target({f"mx{n}.test": [addresses.CLOSED] for n in range(12)}))
    assert [server.untried for server in facts.servers] == [False] * plan.MAX_HOSTS + [True] * 4
    assert not facts.servers[-1].sessions


@pytest.mark.parametrize(
    ("dns", "mx", "resolved"),
    [
        (None, "unknown", []),
        (DnsFacts("unreachable"), "unknown", []),
        (DnsFacts("ok", {"MX": Answer("timeout")}), "unknown", []),
        (DnsFacts("ok", {"MX": Answer("nodata")}), "absent", []),
        (DnsFacts("nxdomain"), "absent", []),
        (DnsFacts("ok", mx=(Mx(0, "."),)), "null", []),
        (
            DnsFacts("ok", mx=(Mx(0, "."), Mx(1, "m")), hosts={"m": HostAddresses(answer([]), answer([]))}),
            "listed",
            ["no_address"],
        ),
        (
            DnsFacts("ok", mx=(Mx(1, "m"),), hosts={"m": HostAddresses(Answer("timeout"), answer([]))}),
            "listed",
            ["unknown"],
        ),
    ],
)
def test_absent_differs_from_unknown(practice_context, dns, mx, resolved):
    facts = scan(practice_context, Target("a.test", frozenset({"smtp"}), {"dns": dns} if dns else {}))
    assert (facts.mx, [server.resolved for server in facts.servers]) == (mx, resolved)


def test_refusals_are_recorded_and_nothing_is_sent(practice, practice_context):
    serve(practice, addresses=[addresses.MAIL_V6])
    context = replace(practice_context, connector=practice.connector(ipv6=False))
    facts = scan(context, target({"in.test": [addresses.FORBIDDEN], "six.test": [addresses.MAIL_V6]}))
    assert [refusal.kind for refusal in facts.refusals] == ["forbidden_address", "no_route"]
    assert [server.untried for server in facts.servers] == [False, True]
    assert not practice.connections


@pytest.mark.parametrize("name", ["a.test", "mail.a.test", FIRST])
def test_an_opt_out_holds_for_a_shared_measurement_too(practice, practice_context, name):
    serve(practice)
    assert scan(practice_context).sessions(25)
    facts = scan(replace(practice_context, connector=practice.connector(opt_outs=OptOut(name))))
    assert not facts.sessions(25)
    assert facts.servers[0].untried
    assert [refusal.kind for refusal in facts.refusals] == ["opted_out"]


def test_a_server_is_measured_once_for_all_batches(practice, practice_context):
    serve(practice, ports=ALL_PORTS)
    for batch in range(2):
        outcomes = probe_smtp(practice_context, [replace(USUAL, domain=f"d{batch}-{n}.test") for n in range(200)])
        assert all(done.facts["smtp"].sessions(465)[0].code == 220 and done.certificates for done in outcomes)
    assert Counter(each.port for each in practice.connections) == dict.fromkeys(ALL_PORTS, 1)


def test_a_second_worker_waits_for_the_first_ones_measurement(practice, practice_context):
    serve(practice, replies={"EHLO": Misbehaviour.HANG})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(scan, practice_context)
        while not practice.mail_commands and not first.done():
            time.sleep(0.01)
        outcomes = run_to_end(probe_smtp, practice_context, [USUAL])["a.test"]
    assert isinstance(outcomes[0], Waiting)
    assert outcomes[-1].facts["smtp"] == first.result()
    assert len(practice.connections) == 1


@pytest.mark.parametrize(
    ("banner", "again"), [(b"421 busy\r\n", True), (Misbehaviour.RESET, True), (b"554 no\r\n", False)]
)
def test_a_passing_failure_is_shared_for_half_an_hour(practice, practice_context, banner, again):
    serve(practice, banner=banner)
    scan(practice_context)
    serve(practice)
    with time_machine.travel(time.time() + 25 * 60):
        assert scan(practice_context).sessions(25)[0].code != 220
    with time_machine.travel(time.time() + 31 * 60):
        assert (scan(practice_context).sessions(25)[0].code == 220) == again


def test_a_far_turn_at_the_address_is_kept_and_not_slept_for(practice, practice_context):
    serve(practice, ports=ALL_PORTS)
    context = replace(practice_context, gate=MemoryGate(address_rate=0.01))
    (waiting,) = probe_smtp(context, [USUAL])
    assert 50 < waiting.seconds <= 100
    assert len(practice.connections) == 1
    assert not context.gate.held
    with time_machine.travel(time.time() + 500):  # so late that both turns have passed
        (waiting,) = probe_smtp(context, [replace(USUAL, state=waiting.state)])
    assert len(practice.connections) == 2
    with time_machine.travel(time.time() + 700):
        (done,) = probe_smtp(context, [replace(USUAL, state=waiting.state)])
    assert [session.code for session in done.facts["smtp"].servers[0].sessions] == [220] * 3


def test_connections_to_an_address_are_spaced(practice, practice_context):
    serve(practice, ports=ALL_PORTS)
    started = time.time()
    scan(replace(practice_context, gate=MemoryGate(address_rate=5)))
    assert practice.connections[2].at - started >= 0.39


def test_nothing_starts_after_the_checkpoint_says_stop(practice, practice_context):
    serve(practice)
    outcomes = probe_smtp(replace(practice_context, checkpoint=lambda: False), [USUAL, target({})])
    assert [type(outcome) for outcome in outcomes] == [Waiting, Done]
    assert not practice.connections


def test_our_own_failures_are_not_shared(practice, practice_context, monkeypatch):
    def fail(*_):
        raise error

    serve(practice)
    monkeypatch.setattr(dialogue, "shake_hands", fail)
    error = KeyError()
    outcomes = probe_smtp(practice_context, [USUAL, target({"other.test": [SECOND]})])
    assert [type(outcome) for outcome in outcomes] == [Failed, Done]
    error = Outage("no more sockets")
    with pytest.raises(Outage):
        scan(practice_context)
    assert not practice_context.gate.held
    monkeypatch.undo()
    assert scan(practice_context).sessions(25)[0].starttls


def test_a_failure_behind_a_dead_uplink_is_neither_recorded_nor_shared(practice, practice_context, monkeypatch):
    monkeypatch.setattr("scans.probes.dns.client._CONTROL_WAIT", 0.2)
    cut_uplink(practice)
    with pytest.raises(Outage, match="not the internet"):
        scan(practice_context, target({"mail.a.test": [addresses.CLOSED]}))
    assert f"smtp:{addresses.CLOSED}:25" not in practice_context.shared.recall([addresses.CLOSED])
    assert not practice_context.gate.held


def test_a_failure_while_our_ipv6_is_lost_is_no_route_and_is_not_shared(practice, practice_context):
    serve(practice, addresses=[addresses.MAIL_V6])
    wanted = target({"mail.a.test": [addresses.MAIL_V6]})
    practice.lose_ipv6()
    facts = scan(practice_context, wanted)
    assert (facts.sessions(25), facts.servers[0].untried) == ([], True)
    assert {refusal.kind for refusal in facts.refusals} == {"no_route"}
    assert not practice_context.shared.recall([addresses.MAIL_V6]).get(f"smtp:{addresses.MAIL_V6}:25")
    practice.restore_ipv6()
    assert scan(practice_context, wanted).sessions(25)[0].code == 220


def test_a_server_that_is_dead_while_our_ipv6_works_is_recorded(practice, practice_context):
    serve(practice, addresses=[addresses.MAIL_V6], ports=())
    (session,) = scan(practice_context, target({"mail.a.test": [addresses.MAIL_V6]})).sessions(25)
    assert session.error_kind == "refused"
