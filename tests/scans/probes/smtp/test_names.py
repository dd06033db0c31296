"""The name that we greet with, and the names that we ask certificates for."""

import time
from collections import Counter
from dataclasses import replace

import pytest
import time_machine

from demo.practice import PracticeDomain, PracticeMail
from scans import probe_setup
from scans.probes.contract import Done, Waiting
from scans.probes.dns.facts import Answer
from scans.probes.smtp import probe
from scans.probes.smtp.helo import helo_name
from scans.probes.smtp.probe import probe_smtp
from scans.scan_types import scan_types
from tests.scans.probes.smtp.test_probe import FIRST, scan, serve, target
from tests.support.probes import run_to_end


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("Crawler1.Registry.example.", "crawler1.registry.example"),
        ("192.0.2.7", "[192.0.2.7]"),
        ("[192.0.2.7]", "[192.0.2.7]"),
        ("2001:DB8::7", "[IPv6:2001:db8::7]"),
        ("[IPv6:2001:db8::7]", "[IPv6:2001:db8::7]"),
        *(
            (name, "")
            for name in (
                "vm",
                "vm.",
                "",
                "localhost.localdomain",
                "localhost6.localdomain6",
                "mac.local",
                "a_b.example",
            )
        ),
        ("ip-10-0-0-1.ec2.internal", ""),
        ("a.example\r\nMAIL FROM:<>", ""),
    ],
)
def test_only_a_full_name_or_an_address_is_sent(name, sent):
    assert helo_name(name) == sent


def test_a_host_without_a_full_name_greets_with_its_address(practice, practice_context, settings):
    settings.ZONEWATCH_HOST_NAME = "vm"
    serve(practice)
    scan(replace(practice_context, helo_name=probe_setup.helo_name()))
    assert {each.argument for each in practice.mail_commands if each.verb == "EHLO"} == {"[127.0.0.1]"}
    assert "ZONEWATCH_HELO_NAME" in probe_setup.helo_problem()
    settings.ZONEWATCH_HELO_NAME = "crawler.registry.test"
    assert (probe_setup.helo_name(), probe_setup.helo_problem()) == ("crawler.registry.test", "")


def neighbours(practice, *certificates, **behaviour):
    """Gives a target for each of some mail hosts at one address."""
    hosts = [PracticeMail(f"mail.n{n}.test", [FIRST], cert=each, **behaviour) for n, each in enumerate(certificates)]
    practice.add(PracticeDomain("a.test", mail=hosts))
    return [target({each.host: [FIRST]}, each.host) for each in hosts]


def sessions(context, targets):
    outcomes = run_to_end(probe_smtp, context, targets)
    return [outcomes[each.domain][-1].facts["smtp"].sessions(25)[0] for each in targets]


def test_each_name_at_an_address_gets_its_own_certificate_judged_once(practice, practice_context):
    kinds = ["valid", "expired", "valid", "self_signed", "wrong_name"]
    targets = neighbours(practice, *kinds)
    for _ in range(2):
        found = sessions(practice_context, targets)
        assert [(each.tls.verdict, each.for_other_host) for each in found] == [(kind, False) for kind in kinds]
    assert Counter(each.port for each in practice.connections) == {25: len(kinds)}
    # One conversation at a time.
    assert [each.verb for each in practice.mail_commands] == ["EHLO", "STARTTLS", "EHLO", "QUIT"] * len(kinds)


def test_a_handshake_that_fails_for_one_name_is_not_held_against_the_next(practice, practice_context):
    found = sessions(practice_context, neighbours(practice, None, "valid"))
    assert [each.starttls for each in found] == [False, True]


def test_a_certificate_that_is_valid_for_the_name_is_not_fetched_again_but_for_dane(practice, practice_context):
    (own,) = neighbours(practice, "valid")
    scan(practice_context, target({"alias.test": [FIRST]}))  # gets the default certificate
    assert sessions(practice_context, [own])[0].tls.verdict == "valid"
    assert len(practice.connections) == 1
    tlsa = {"_25._tcp.mail.n0.test": Answer("ok", ("3 1 1 00",))}
    scan(practice_context, replace(own, facts={"dns": replace(own.facts["dns"], tlsa=tlsa)}))
    assert len(practice.connections) == 2


def test_a_server_that_has_had_enough_is_asked_for_no_more_names(practice, practice_context):
    first, *others = neighbours(practice, *["valid"] * 5)
    scan(practice_context, first)
    neighbours(practice, *["valid"] * 5, banner=b"421 too many connections\r\n")
    found = sessions(practice_context, others)
    assert [(each.code, each.starttls, each.for_other_host) for each in found] == [(220, True, True)] * 4
    assert len(practice.connections) == 2
    assert scan_types()["smtp"].transient(scan(practice_context, others[0]))

    neighbours(practice, *["valid"] * 5)
    with time_machine.travel(time.time() + 31 * 60):
        assert [each.for_other_host for each in sessions(practice_context, others)] == [False] * 4


def test_the_wait_in_line_for_a_name_ends(practice, practice_context):
    first, second = neighbours(practice, "valid", "valid")
    scan(practice_context, first)
    practice_context.gate.claim([f"smtp:{FIRST}:25"], 0, 60)
    (waiting,) = probe_smtp(practice_context, [second])
    assert isinstance(waiting, Waiting)
    with time_machine.travel(time.time() + probe.NAME_WAIT + 1):
        (done,) = probe_smtp(practice_context, [replace(second, state=waiting.state)])
    assert isinstance(done, Done)
    assert done.facts["smtp"].sessions(25)[0].for_other_host
