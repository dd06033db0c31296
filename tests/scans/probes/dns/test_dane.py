"""DANE from end to end: the DNS scan, the mail scan and the classifier."""

import pytest

from demo.practice import PracticeDomain, PracticeMail, addresses
from scans.probes.contract import Target
from scans.probes.dns.probe import probe_dns
from scans.probes.smtp.probe import probe_smtp
from scans.scan_types import scan_types
from tests.classification.classifiers.test_mail_dane import outcome
from tests.scans.probes.dns.conftest import targets
from tests.support.probes import run_to_end

ADDRESS = addresses.MAIL_SERVERS[0]
STALE = f"TLSA 3 1 1 {'ab' * 32}"


def scan_mail(context, names):
    scanned = {name: each.facts for name, each in zip(names, probe_dns(context, targets(*names)), strict=True)}
    mail = run_to_end(probe_smtp, context, [Target(name, frozenset({"smtp"}), scanned[name]) for name in names])
    return {name: (scanned[name]["dns"], mail[name][-1].facts["smtp"]) for name in names}


def signed(label, *records, **options):
    return PracticeDomain(f"{label}.test", dnssec="signed", records=records, **options)


@pytest.mark.parametrize("validating", [True, False])
def test_records_are_found_and_trusted_as_a_sender_does(practice, patient_context, validating):
    if not validating:
        practice.stop_validating()
    # The practice server shows its first host's certificate for a name that it does not know.
    practice.add(PracticeDomain("first.test", mail=[PracticeMail(addresses=[ADDRESS])]))
    _, smtp = scan_mail(patient_context, ["first.test"])["first.test"]
    leaf, issuer = smtp.servers[0].greeted(25).chain_digests
    good = f"TLSA 3 1 1 {leaf.key_sha256}"
    own = "@ MX 1 mail", f"mail A {ADDRESS}"
    published = *own, f"_25._tcp.mail {good}"
    cases = [
        (signed("host", *published), "full"),
        (signed("first", f"_25._tcp.mail TLSA 2 0 2 {issuer.certificate_sha512}", mail=[PracticeMail()]), "full"),
        (signed("other-name", *own, f"_25._tcp.mail TLSA 2 0 1 {issuer.certificate_sha256}"), "mismatch"),
        (signed("stale", *own, f"_25._tcp.mail {STALE}"), "mismatch"),
        (signed("none", *own), "absent"),
        (signed("wildcard", *own, f"*._tcp.mail {good}", denial="nsec3"), "full"),
        (signed("forged", *published, signing_faults={"* TLSA": "bad_signature"}), "ineffective"),
        (signed("forged-mx", *published, signing_faults={"@ MX": "bad_signature"}), "ineffective"),
        (signed("forged-www", *published, signing_faults={"www *": "bad_signature"}), "full"),
        (PracticeDomain("island.test", dnssec="no_ds", records=published), "ineffective"),
        (PracticeDomain("unsigned.test", records=["@ MX 1 mail.host.test."]), "ineffective"),
        (signed("at-island", "@ MX 1 mail.island.test."), "ineffective"),
        (signed("alias", "@ MX 1 mail", "mail CNAME mail.host.test.", f"_25._tcp.mail {STALE}"), "full"),
        (signed("alias-own", "@ MX 1 mail", "mail CNAME mail.none.test.", f"_25._tcp.mail {good}"), "full"),
        (signed("alias-out", "@ MX 1 mail", "mail CNAME mail.island.test.", f"_25._tcp.mail {good}"), "full"),
        (signed("tlsa-alias", *own, "_25._tcp.mail CNAME _25._tcp.mail.host.test."), "full"),
        (signed("tlsa-alias-out", *own, "_25._tcp.mail CNAME _25._tcp.mail.island.test."), "ineffective"),
        (signed("backup", "@ MX 1 mail.host.test.", "@ MX 2 mail.none.test."), "partial"),
        (signed("failing", *own, dns_faults={"_25._tcp.mail TLSA": "servfail"}), "could not tell"),
    ]
    practice.add(*(domain for domain, _ in cases))
    scanned = scan_mail(patient_context, [domain.name for domain, _ in cases])
    found = {name: outcome(*facts, name=name) for name, facts in scanned.items()}
    assert found == {domain.name: expected for domain, expected in cases}


def test_an_alias_is_compared_with_the_certificate_for_the_name_it_leads_to(practice, practice_context):
    server = [PracticeMail(addresses=[ADDRESS])]
    # The server has a certificate for mail.shop.test, whose address records go to a domain that is not delegated.
    holder = PracticeDomain("mail.shop.test", delegation="absent", mail=[PracticeMail("mail.shop.test", [ADDRESS])])
    practice.add(PracticeDomain("host.test", mail=server), holder)
    _, smtp = scan_mail(practice_context, ["host.test"])["host.test"]
    key = smtp.servers[0].greeted(25).chain_digests[0].key_sha256
    practice.add(signed("host", f"_25._tcp.mail TLSA 3 1 1 {key}", mail=server))
    practice.add(signed("shop", "@ MX 1 mail", "mail CNAME mail.host.test."))
    dns, smtp = scan_mail(practice_context, ["shop.test"])["shop.test"]
    assert smtp.servers[0].greeted(25).chain_digests[0].key_sha256 != key
    assert outcome(dns, smtp) == "full"


@pytest.mark.parametrize("fault", ["servfail", "refused", "timeout"])
def test_an_unsigned_host_that_fails_tlsa_queries(scan, practice, fault):
    host = PracticeDomain("big.test", records=[f"mx A {ADDRESS}"], dns_faults={"_25._tcp.mx TLSA": fault})
    facts = scan(signed("shop", "@ MX 1 mx.big.test."), host)
    assert (outcome(facts, None), facts.dnssec.status) == ("absent", "secure")
    assert not scan_types()["dns"].transient(facts)
    assert not any(query.name.startswith("zonewatch-check") for query in practice.queries)


def test_records_that_no_sender_would_use_are_found_after_lost_replies(scan, practice, meddle):
    replies = []

    def lose_the_first_five(reply):
        if b"\x03_25\x04_tcp" not in reply:
            return [reply]
        replies.append(reply)
        return [reply] if len(replies) > 5 else []

    meddle(practice.resolvers[0][0], lose_the_first_five)
    records = ["@ MX 1 mail", f"mail A {ADDRESS}", f"_25._tcp.mail {STALE}"]
    assert outcome(scan(PracticeDomain("unsigned.test", records=records)), None) == "ineffective"
