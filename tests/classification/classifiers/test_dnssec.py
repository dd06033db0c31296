import pytest

from scans.probes.dns.facts import Dnssec
from tests.support.dns_facts import NOW, codes, dns_facts, judge


@pytest.mark.parametrize(
    ("status", "problem", "code"),
    [
        ("bogus", "expired_signature", "dnssec.expired_signature"),
        ("bogus", "ds_mismatch", "dnssec.ds_mismatch"),
        ("bogus", "premature_signature", "dnssec.bad_signature"),
        ("insecure", "missing_ds", "dnssec.missing_ds"),
        ("secure", "weak_algorithm", "dnssec.weak_algorithm"),
    ],
)
def test_each_problem_has_its_finding(status, problem, code):
    result = judge("dnssec", dns_facts(dnssec=Dnssec(status, "Why.", (problem,), ("RSASHA256 (1024 bits)",))))
    assert (result.labels, codes(result)) == ({"dns.dnssec": status, "dns.dnssec_algorithm": "RSASHA256"}, {code})


@pytest.mark.parametrize(("age", "left", "warned"), [(28, 2, True), (26, 4, False), (1, 1, False), (1.9, 0.1, True)])
def test_expiry_is_judged_against_the_life_of_the_signature(age, left, warned):
    start, end = (int(NOW.timestamp() + days * 86400) for days in (-age, left))
    found = codes(judge("dnssec", dns_facts(dnssec=Dnssec("secure", expires_at=end, signed_at=start))))
    assert found == ({"dnssec.expiring_signature"} if warned else set())


def test_unknown_is_not_insecure():
    assert judge("dnssec", dns_facts(dnssec=Dnssec("unknown"))).status == "skipped"
