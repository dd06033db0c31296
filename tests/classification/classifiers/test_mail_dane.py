import hashlib
from dataclasses import replace
from datetime import timedelta

import pytest

from classification.inputs import Subject
from classification.registry import classifiers
from classification.runner import Runner
from scans.probes.certificates import CertificateInfo
from scans.probes.dns.facts import DaneLookup, DnsFacts, Dnssec, tlsa_owner
from scans.probes.smtp.facts import CertificateDigests, MxServer, Session, SmtpFacts
from scans.probes.tls import TlsSession
from tests.support.dns_facts import NAME, NODATA, NOW, TIMEOUT, dns_facts, ok

DAY = timedelta(days=1)


def digests(name, signed_by_next=True):
    parts = [f"{name} {part}".encode() for part in ("certificate", "key")]
    return CertificateDigests(
        *(hashlib.new(a, p).hexdigest() for p in parts for a in ("sha256", "sha512")), signed_by_next
    )


LEAF, ISSUER, STRANGER = digests("leaf"), digests("issuer", False), digests("stranger")
GOOD, STALE, ANCHOR = f"3 1 1 {LEAF.key_sha256}", f"3 1 1 {STRANGER.key_sha256}", f"2 1 1 {ISSUER.key_sha256}"


def session(chain=(LEAF, ISSUER), **changes):
    leaf = replace(CertificateInfo(not_before=NOW - DAY, not_after=NOW + DAY, names=("mx0.test",)), **changes)
    tls = TlsSession(version="TLSv1.3", cipher="", chain=(), leaf=leaf, verdict="valid", reason="")
    return Session("192.0.2.1", 25, NOW.timestamp(), 220, starttls=True, tls=tls, chain_digests=chain)


SHOWN, SILENT = session(), Session("192.0.2.1", 25, 0)


def outcome(dns, smtp, name=NAME):
    inputs = {DnsFacts: dns, Subject: Subject(name, NOW)} | ({SmtpFacts: smtp} if smtp else {})
    result = Runner().run(inputs, [classifiers()["mail_dane"]])["mail_dane"]
    if result.status == "skipped":
        return "could not tell"
    strength = result.labels["mail.dane"]
    if [finding.code for finding in result.findings] == ["mail.dane_mismatch"]:
        return "mismatch" if strength == "ineffective" else f"{strength}, with a mismatch"
    return strength


def dane(*servers):
    """Each server is given as its TLSA answer and its session."""
    hosts = {f"mx{n}.test": server for n, server in enumerate(servers)}
    tlsa = {tlsa_owner(host): answer for host, (answer, _) in hosts.items()}
    dns = dns_facts(mail=list(hosts), tlsa=tlsa, dane={host: DaneLookup(host, True) for host in hosts})
    return outcome(dns, SmtpFacts("listed", tuple(MxServer(host, 1, (each,)) for host, (_, each) in hosts.items())))


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([f"3 0 1 {LEAF.certificate_sha256}"], "full"),
        ([f"3 0 2 {LEAF.certificate_sha512}"], "full"),
        ([f"3 1 2 {LEAF.key_sha512}"], "full"),
        ([f"3 1 0 {b'leaf key'.hex()}"], "full"),
        ([f"2 0 0 {b'issuer certificate'.hex()}"], "full"),
        ([STALE, GOOD], "full"),
        ([STALE, ANCHOR], "full"),
        ([STALE], "mismatch"),
        ([f"3 0 1 {LEAF.key_sha256}"], "mismatch"),
        ([f"3 1 1 {ISSUER.key_sha256}"], "mismatch"),
        ([f"2 1 1 {LEAF.key_sha256}"], "mismatch"),
        ([GOOD, f"3 1 2 {STRANGER.key_sha512}"], "mismatch"),
        ([f"2 1 0 {b'root key'.hex()}"], "could not tell"),
        ([f"1 1 1 {LEAF.key_sha256}", "3 1 1 abcd", "3 1 9 abcd"], "ineffective"),
    ],
)
def test_usages_selectors_and_matching_types(records, expected):
    assert dane((ok(*records), SHOWN)) == expected


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (session(names=(NAME,)), "full"),
        (session(names=(), subject="MX0.test"), "full"),
        (session(names=("other.test",)), "mismatch"),
        (session(names=("other.test",), name_count=50), "could not tell"),
        (session(not_after=NOW - DAY), "mismatch"),
        (session(chain=(LEAF,)), "mismatch"),
        (session(chain=(digests("leaf", False), ISSUER)), "mismatch"),
    ],
)
def test_only_a_trust_anchor_needs_names_dates_and_a_chain(shown, expected):
    assert (dane((ok(ANCHOR), shown)), dane((ok(GOOD), shown))) == (expected, "full")


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ((ok(GOOD), SHOWN), "full"),
        ((ok(GOOD), SILENT), "full"),
        ((NODATA, SHOWN), "partial"),
        ((ok(STALE), SHOWN), "partial, with a mismatch"),
        ((ok(GOOD), replace(SILENT, code=220, starttls=False)), "partial, with a mismatch"),
        ((TIMEOUT, SHOWN), "could not tell"),
    ],
)
def test_two_servers(second, expected):
    assert dane((ok(GOOD), SHOWN), second) == expected


@pytest.mark.parametrize("unseen", [SILENT, session(chain=()), replace(SHOWN, for_other_host=True)])
def test_without_the_servers_own_certificate_nothing_is_said(unseen):
    assert dane((ok(STALE), unseen)) == "could not tell"


@pytest.mark.parametrize(
    ("answer", "zone", "expected"),
    [
        (NODATA, "secure", "absent"),
        (ok(GOOD), "secure", "ineffective"),
        (ok(GOOD, signatures=("TLSA 13",)), "insecure", "ineffective"),
        (ok(GOOD, signatures=("TLSA 13",)), "secure", "could not tell"),
    ],
)
def test_an_older_scan(answer, zone, expected):
    dns = dns_facts(mail=["mx.test"], tlsa={tlsa_owner("mx.test"): answer}, dnssec=Dnssec(zone))
    assert outcome(dns, None) == expected
