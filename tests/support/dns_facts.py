"""Builds DNS facts by hand, and runs the classifiers on them."""

from datetime import UTC, datetime

from classification.inputs import Subject
from classification.registry import classifiers
from classification.runner import Runner
from scans.probes.dns.facts import Answer, Delegation, DnsFacts, Dnssec, HostAddresses, Mx

NAME = "shop.test"
NOW = datetime(2030, 1, 1, tzinfo=UTC)
NODATA, TIMEOUT = Answer("nodata"), Answer("timeout")


def ok(*values, **details):
    return Answer("ok", values, **details) if values else NODATA


def host(*addresses, aliases=()):
    return HostAddresses(
        *(ok(*(each for each in addresses if (":" in each) == six), aliases=aliases) for six in (False, True))
    )


def dns_facts(*, status="ok", txt=NODATA, mail=(), ns=("ns1.dns.test", "ns2.dns.test"), records=None, **changes):
    defaults = {
        "mx": tuple(Mx(10 * place, name) for place, name in enumerate(mail)),
        "delegation": Delegation("test", "ok", tuple(ns)),
        "dmarc": NODATA,
        "mta_sts": NODATA,
        "dnssec": Dnssec("insecure"),
    }
    usual = {"NS": ok(*ns), "TXT": txt, "MX": ok(*(f"10 {name}" for name in mail))}
    return DnsFacts(status, usual | (records or {}), **defaults | changes)


def judge(classifier, facts, name=NAME, now=NOW):
    return Runner().run({DnsFacts: facts, Subject: Subject(name, now)}, [classifiers()[classifier]])[classifier]


def codes(result):
    assert result.status == "done", result.reason
    return {finding.code for finding in result.findings}
