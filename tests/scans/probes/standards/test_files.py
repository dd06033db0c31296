"""security.txt and the MTA-STS policy, on real servers."""

import random
from dataclasses import replace

import pytest

from demo.practice import PracticeDomain, PracticeMail, addresses, html
from demo.practice.domains import Reply, redirect
from scans.probes.standards.facts import FileReply
from scans.probes.standards.files import MTA_STS, SECURITY_TXT
from scans.probes.standards.mta_sts import policy_fields
from scans.probes.standards.security_txt import read_security_txt
from tests.scans.probes.standards.scanning import scan, scan_all, scan_targets, targets_for
from tests.scans.probes.web.scanning import assert_orderly, rests
from tests.support.firewall import closed_ports

GOOD = "Contact: mailto:secret.person@a.test\nExpires: 2099-01-01T00:00:00Z\n"
SIGNED = (
    "-----BEGIN PGP SIGNED MESSAGE-----\r\nHash: SHA256\r\n\r\n# Ours\r\ncontact: https://a.test/report\r\n"
    "EXPIRES: 2099-12-31t23:59:59.000z\r\n-----BEGIN PGP SIGNATURE-----\r\n\r\niQIzBAEB\r\n"
    "-----END PGP SIGNATURE-----\r\n"
)
SECURITY_CASES = {
    "good": ({SECURITY_TXT: GOOD}, "valid"),
    "signed": ({SECURITY_TXT: "\ufeff" + SIGNED}, "valid"),
    "moved": ({SECURITY_TXT: redirect("https://good.test" + SECURITY_TXT)}, "valid"),
    "old": ({SECURITY_TXT: GOOD.replace("2099", "2020")}, "expired"),
    "no-end": ({SECURITY_TXT: "Contact: mailto:a@a.test\n"}, "invalid"),
    "date-only": ({SECURITY_TXT: GOOD.replace("T00:00:00Z", "")}, "invalid"),
    "no-uri": ({SECURITY_TXT: GOOD.replace("mailto:", "")}, "invalid"),
    "as-html": ({SECURITY_TXT: Reply(GOOD, content_type="text/html")}, "invalid"),
    "missing": ({}, "absent"),
    "home-page": ({"*": Reply(html("Home", f"\n{GOOD}"), content_type="text/plain")}, "absent"),
    "says-ok": ({"*": "Status: OK"}, "absent"),
    "to-home": ({SECURITY_TXT: redirect("https://missing.test/")}, "absent"),
    "round": ({SECURITY_TXT: redirect(SECURITY_TXT)}, "absent"),
    "forbids": ({"/robots.txt": "User-agent: *\nDisallow: /\n", SECURITY_TXT: GOOD}, None),
    "walled": ({SECURITY_TXT: Reply(status=403)}, None),
    "failing": ({SECURITY_TXT: Reply(status=500)}, None),
}


def test_security_txt(practice, practice_context):
    domains = [PracticeDomain(f"{name}.test", pages=pages) for name, (pages, _) in SECURITY_CASES.items()]
    found = scan_all(practice, practice_context, *domains)
    states = {name.removesuffix(".test"): each.labels.get("web.security_txt") for name, each in found.items()}
    assert states == {name: state for name, (_, state) in SECURITY_CASES.items()}
    assert (found["old.test"].codes, found["home-page.test"].codes) == ({"web.security_txt_expired"}, set())
    assert "secret.person" not in repr(found["good.test"].facts)
    assert not [each for each in practice.requests if each.path == "/"]
    assert [each.path for each in practice.requests if each.host == "forbids.test"] == ["/robots.txt"]


def test_a_site_without_https_has_none_and_one_at_www_alone_is_found(practice, practice_context):
    plain = scan(practice, practice_context, PracticeDomain("a.test", addresses=[addresses.HTTP_ONLY]))
    assert (plain.labels["web.security_txt"], plain.labels.get("tls.oldest_version")) == ("absent", None)
    at_www = PracticeDomain("b.test", addresses=(), records=[f"www A {addresses.WEB}"], pages={SECURITY_TXT: GOOD})
    assert scan(practice, practice_context, at_www).labels["web.security_txt"] == "valid"


def policy(*hosts, mode="enforce"):
    return f"version: STSv1\nmode: {mode}\nmax_age: 86400\n" + "".join(f"mx: {host}\n" for host in hosts)


def announcing(name, served, address=addresses.WEB, **setup):
    records = ['_mta-sts TXT "v=STSv1; id=1"', f"mta-sts A {address}"]
    pages = {MTA_STS: served, "/p.txt": policy("mx.eu.host.test")} if served else {}
    return PracticeDomain(f"{name}.test", records=records, mail=[PracticeMail("mx.eu.host.test")], pages=pages, **setup)


def test_mta_sts(practice, practice_context):
    right = policy("mx.eu.host.test")
    unusable = None, {"mail.mta_sts_unusable"}
    cases = [
        (announcing("exact", policy("other.test", "MX.eu.host.test")), ("enforce", set())),
        (announcing("wildcard", policy("*.eu.host.test", mode="testing")), ("testing", set())),
        (announcing("too-deep", policy("*.host.test")), ("enforce", {"mail.mta_sts_mismatch"})),
        (announcing("off", policy(mode="none")), ("none", set())),
        (announcing("no-mx", policy()), unusable),
        (announcing("no-file", None), unusable),
        (announcing("page", Reply(html("Home"), content_type="text/html")), unusable),
        (announcing("moved", redirect("/p.txt")), unusable),
        (announcing("bad-cert", right, cert="expired"), unusable),
        (announcing("closed", right, addresses.CLOSED), unusable),
        (announcing("walled", Reply(status=403)), (None, set())),
        (PracticeDomain("unannounced.test", pages={MTA_STS: right}), (None, set())),
    ]
    found = scan_all(practice, practice_context, PracticeDomain("host.test"), *(domain for domain, _ in cases))
    for domain, expected in cases:
        assert (found[domain.name].labels.get("mail.mta_sts_mode"), found[domain.name].codes) == expected, domain.name
    assert not [each for each in practice.requests if each.path == "/p.txt" or each.host == "mta-sts.unannounced.test"]


def test_the_delay_is_kept_across_rounds(practice, practice_context):
    found = scan(practice, replace(practice_context, delay=0.2), announcing("a", policy("mx.eu.host.test")))
    assert found.labels["mail.mta_sts_mode"] == "enforce"
    assert_orderly(practice)
    assert min(rests(practice, "a.test")) >= 0.19


def test_a_blocked_port_443_is_not_the_domains_fault(practice, practice_context):
    practice.add(announcing("a", policy("mx.eu.host.test"), addresses=[addresses.WEB, addresses.WEB_V6]))
    targets = targets_for(practice_context, ["a.test"])
    with closed_ports(practice, [443], "unreachable"):
        found = scan_targets(practice_context, targets)["a.test"]
    assert not found.codes
    assert not found.labels.keys() & {"web.security_txt", "tls.oldest_version", "ipv6.web_reachable"}


@pytest.mark.parametrize("seed", range(3))
def test_damaged_files_give_small_facts(seed):
    chance = random.Random(seed)
    pieces = [*(SIGNED + GOOD + policy("a.test")).encode().split(b":"), b":", b"\n", b"\xff\0", b"9999", b"+23:59"]
    for _ in range(300):
        body = b"".join(chance.choices(pieces, k=chance.randrange(60)))
        file = read_security_txt(FileReply("", "reply"), body)
        assert len(file.contact_schemes) + len(file.expires) <= file.field_count
        assert "@" not in repr(file) and all(value.isprintable() for _, value in policy_fields(body))
