import pytest

from scans.probes.dns.facts import ServerCheck
from tests.support.dns_facts import dns_facts, judge


def said(*answers, status="ok"):
    servers = tuple(ServerCheck("ns.test", "192.0.2.1", status, software=answer) for answer in answers)
    return judge("dns_software", dns_facts(servers=servers))


@pytest.mark.parametrize(
    ("answer", "labels"),
    [
        ("9.18.24-1~deb12u1-Debian", ["bind", "9.18.24"]),
        ("BIND 9.16.1", ["bind", "9.16.1"]),
        ("NSD 4.6.1", ["nsd", "4.6.1"]),
        ("Knot DNS 3.3.4", ["knot", "3.3.4"]),
        ("Microsoft DNS 6.1.7601 (1DB15F75)", ["microsoft", "6.1.7601"]),
        ("Served by PowerDNS - https://www.powerdns.com/", ["powerdns"]),
        ("version.bind is not available", []),
        ("none of your business", []),
        ("", []),
    ],
)
def test_answers(answer, labels):
    result = said(answer)
    assert (result.status, list(result.labels.values())) == ("done", labels)


def test_the_majority_of_those_that_say():
    assert said("", "", "", "9.18.1", "NSD 4.8.0", "NSD 4.6.1").labels["dns.software"] == "nsd"


def test_a_lame_server_is_not_the_domains():
    assert said("NSD 4.6.1", status="lame").status == "skipped"
