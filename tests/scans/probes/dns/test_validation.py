"""The verdict on whole zones, with a resolver that validates and with one that does not."""

import time
from dataclasses import replace

import dns.edns
import dns.flags
import dns.message
import dns.rcode
import pytest

from demo.practice import PracticeDomain, PracticeMail, addresses, denials, zones
from scans.probes.dns import wire
from scans.probes.dns.lookup import resolver_validates
from scans.probes.dns.probe import probe_dns
from tests.scans.probes.dns.conftest import targets
from tests.support.dns_facts import codes, judge

WEB = f"A {addresses.WEB}"
KEY = "257 3 13 " + "A" * 86 + "=="
DENIALS = ["nsec", "nsec3", "opt_out", "compact"]


def signed(label, *records, **options):
    return PracticeDomain(f"{label}.test", dnssec="signed", records=records, **options)


NEIGHBOURS = [
    signed("sound", f"* {WEB}"),
    PracticeDomain("plain.test"),
    PracticeDomain("forged.test", dnssec="forged"),
    PracticeDomain("www.unsigned-child.test", www=False),
    PracticeDomain("www.signed-child.test", dnssec="signed", www=False),
    PracticeDomain("www.bogus-child.test", dnssec="wrong_ds", www=False),
]
SOUND = [
    signed("usual", '_dmarc TXT "v=DMARC1; p=none"', mail=[PracticeMail()]),
    signed("wildcard", f"* {WEB}", www=False),
    signed("wildcard-alias", "* CNAME @", www=False),
    signed("empty-non-terminal", 'report._dmarc TXT "x"', f"a.www {WEB}", www=False),
    signed("dname", "@ MX 1 mail.old", "old DNAME sound.test."),
    signed("to-unsigned", "www CNAME plain.test.", "_dmarc CNAME gone.plain.test."),
    signed("to-bogus", "www CNAME forged.test.", "@ MX 1 mail.forged.test."),
    signed("servfail", dns_faults={"www A": "servfail"}),
    *(signed(f"{kind}-child", www=False) for kind in ("unsigned", "signed", "bogus")),
]
OWN_SERVER = {"ns.own-server.test": [addresses.NAME_SERVERS[0]]}
SPF = '@ TXT "v=spf1 include:out.spf.test -all"', 'out TXT "v=spf1 -all"'
TLSA = "@ MX 1 mail", f"mail {WEB}", f"_25._tcp.mail TLSA 3 1 1 {'ab' * 32}"
BROKEN = [
    (signed("www", signing_faults={"www *": "unsigned"}), "missing_signature"),
    (signed("alias", "www CNAME plain.test.", signing_faults={"www *": "bad_signature"}), "bad_signature"),
    (signed("no-type", signing_faults={"@ CAA": "no_proof"}), "missing_proof"),
    (signed("no-name", signing_faults={"_mta-sts TXT": "no_proof"}), "missing_proof"),
    (signed("bad-denial", signing_faults={"_dmarc TXT": "bad_signature"}), "bad_signature"),
    (signed("unproved-wildcard", f"* {WEB}", www=False, signing_faults={"www *": "no_proof"}), "missing_proof"),
    (signed("tlsa", *TLSA, signing_faults={"_25._tcp.mail TLSA": "bad_signature"}), "bad_signature"),
    (signed("mail-host", *TLSA, signing_faults={"mail A": "unsigned"}), "missing_signature"),
    (signed("own-server", name_servers=OWN_SERVER, signing_faults={"ns A": "unsigned"}), "missing_signature"),
    (signed("spf", *SPF, signing_faults={"out TXT": "unsigned"}), "missing_signature"),
    (signed("no-signatures", signing_faults={"*": "unsigned"}), "missing_signature"),
]


@pytest.fixture(params=["validating", "not validating"])
def any_resolver(request, practice):
    if request.param == "not validating":
        practice.stop_validating()


@pytest.fixture
def scan_all(practice, patient_context):
    def run(domains, **changes):
        practice.add(*NEIGHBOURS, *(replace(domain, **changes) for domain in domains))
        names = [domain.name for domain in domains]
        outcomes = probe_dns(patient_context, targets(*names))
        return {name: outcome.facts["dns"] for name, outcome in zip(names, outcomes, strict=True)}

    return run


@pytest.mark.parametrize("denial", DENIALS)
def test_sound_zones_are_secure(scan_all, any_resolver, denial):
    verdicts = {name: facts.dnssec for name, facts in scan_all(SOUND, denial=denial).items()}
    assert {name: each.reason for name, each in verdicts.items() if each.status != "secure"} == {}


@pytest.mark.parametrize("denial", ["nsec", "nsec3"])
def test_a_fault_at_any_scanned_name_is_bogus(scan_all, any_resolver, denial):
    scanned = scan_all([domain for domain, _ in BROKEN], denial=denial)
    found = {name: (facts.status, facts.dnssec.status, facts.dnssec.problems) for name, facts in scanned.items()}
    assert found == {domain.name: ("ok", "bogus", (problem,)) for domain, problem in BROKEN}
    assert scanned["www.test"].hosts["www.www.test"].addresses == (addresses.WEB,)
    assert all(codes(judge("dnssec", facts)) == {"dnssec.bad_signature"} for facts in scanned.values())


def test_the_keys_of_whole_zones(scan_all, any_resolver):
    expected = {
        "unsigned": ("insecure", ()),
        "expired": ("bogus", ("expired_signature",)),
        "wrong_ds": ("bogus", ("ds_mismatch",)),
        "no_ds": ("insecure", ("missing_ds",)),
        "sha1": ("secure", ("weak_algorithm",)),
        "forged": ("bogus", ("bad_signature",)),
    }
    scanned = scan_all([PracticeDomain(f"shop{n}.test", dnssec=kind) for n, kind in enumerate(expected)])
    assert [(each.dnssec.status, each.dnssec.problems) for each in scanned.values()] == list(expected.values())


def test_the_zones_above_count(scan_all, any_resolver):
    scanned = scan_all([signed("shop.plain"), signed("shop.forged"), signed("shop.sound")])
    assert [facts.dnssec.status for facts in scanned.values()] == ["insecure", "unknown", "secure"]


def test_a_key_with_no_signatures_is_not_a_signed_zone(scan):
    dnssec = scan(PracticeDomain("shop.test", records=[f"@ DNSKEY {KEY}"])).dnssec
    assert (dnssec.status, dnssec.problems, dnssec.algorithms) == ("insecure", (), ())


def test_a_name_in_an_opt_out_span_needs_no_proof(scan, practice):
    practice.stop_validating()
    assert scan(signed("shop", denial="opt_out", signing_faults={"_dmarc TXT": "no_proof"})).dnssec.status == "secure"


def test_too_many_hash_iterations_are_not_bogus(scan, practice, monkeypatch):
    practice.stop_validating()
    monkeypatch.setattr(denials, "_ITERATIONS", 151)
    assert scan(signed("shop", denial="nsec3")).dnssec.status == "secure"


@pytest.mark.parametrize("question", ["@ DS", "@ DNSKEY"])
def test_a_failed_lookup_is_not_bogus(scan, question):
    assert scan(signed("shop", dns_faults={question: "servfail"})).dnssec.status == "unknown"


@pytest.mark.parametrize("stripped", [wire.RRSIG, wire.NSEC])
def test_a_resolver_that_strips_records_makes_nobody_bogus(scan, practice, meddle, stripped):
    def strip(packet):
        message = dns.message.from_wire(packet)
        for section in (message.answer, message.authority):
            section[:] = [rrset for rrset in section if rrset.rdtype != stripped]
        return [message.to_wire()]

    practice.stop_validating()
    meddle(addresses.RESOLVER, strip)
    assert scan(signed("shop")).dnssec.status == "unknown"


@pytest.mark.parametrize(
    ("times", "error", "status"),
    [(1, None, "secure"), (9, None, "unknown"), (9, "NETWORK_ERROR", "unknown"), (9, "DNSSEC_BOGUS", "bogus")],
)
def test_a_rejection_that_the_signatures_do_not_explain(scan_all, meddle, times, error, status):
    rejected = []

    def reject(packet):
        message = dns.message.from_wire(packet)
        if message.question[0].rdtype == wire.CAA and not message.flags & dns.flags.CD and len(rejected) < times:
            rejected.append(message)
            message.use_edns(options=[dns.edns.EDEOption(dns.edns.EDECode[error])] if error else [])
            message.set_rcode(dns.rcode.SERVFAIL)
        return [message.to_wire()]

    meddle(addresses.RESOLVER, reject)
    assert scan_all([signed("shop")])["shop.test"].dnssec.status == status


@pytest.mark.parametrize(("days", "status"), [((-30, -0.5), "bogus"), ((-90, -60), "secure")])
def test_a_signature_that_the_resolver_accepts_and_our_clock_does_not(scan, monkeypatch, days, status):
    """Just after its end, the resolver is being lenient. Long after, our clock is ahead."""
    monkeypatch.setitem(zones._SIGNATURE_DAYS, "signed", days)
    facts = scan(signed("shop", "www CNAME plain.test."), PracticeDomain("plain.test"))
    assert facts.dnssec.status == status
    assert facts.dnssec.expires_at is None or facts.dnssec.expires_at < time.time()


def test_a_healthy_zone_costs_no_more_queries_with_a_validating_resolver(scan_all, practice):
    scan_all([signed("shop", mail=[PracticeMail()])])
    assert [(query.name, query.type) for query in practice.queries if query.type == "DS"] == [("shop.test", "DS")]


def test_whether_the_resolver_validates(practice):
    assert resolver_validates(practice.connector(), practice.resolvers[0])
    practice.stop_validating()
    assert not resolver_validates(practice.connector(), practice.resolvers[0])
