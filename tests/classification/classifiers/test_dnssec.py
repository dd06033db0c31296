import pytest

from scans.probes.dns.facts import Dnssec
from tests.support.dns_facts import NOW, codes, dns_facts, judge, ok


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


HOUR, DAY = 3600, 86400


def warns(lifetime, left, ttl=HOUR, cached_for=0):
    end = int(NOW.timestamp() + left)
    dnssec = Dnssec("secure", expires_at=end, signed_at=end - lifetime, ttl=ttl - cached_for, original_ttl=ttl)
    return codes(judge("dnssec", dns_facts(dnssec=dnssec))) == {"dnssec.expiring_signature"}


@pytest.mark.parametrize("ttl", [60, HOUR, DAY])
@pytest.mark.parametrize(
    ("lifetime", "least_left"),
    [
        pytest.param(lambda ttl: 14 * DAY + 5400, lambda ttl: HOUR + ttl, id="Knot 3.2"),
        pytest.param(lambda ttl: 14 * DAY + 5400, lambda ttl: 1.4 * DAY + HOUR + ttl, id="Knot 3.3"),
        pytest.param(lambda ttl: 14 * DAY, lambda ttl: 5 * DAY, id="BIND"),
        pytest.param(lambda ttl: 30 * DAY, lambda ttl: 7.5 * DAY, id="older BIND"),
        pytest.param(lambda ttl: 21 * DAY, lambda ttl: 7 * DAY, id="PowerDNS"),
        pytest.param(lambda ttl: 14 * DAY, lambda ttl: 3 * DAY - 2 * HOUR, id="OpenDNSSEC"),
        pytest.param(lambda ttl: 30 * DAY, lambda ttl: 2 * DAY, id="a daily job"),
        pytest.param(lambda ttl: 50 * HOUR, lambda ttl: 25 * HOUR, id="online, for two days"),
        pytest.param(lambda ttl: 2 * HOUR + ttl, lambda ttl: HOUR + ttl, id="online, for the TTL"),
    ],
)
def test_a_working_signer_gets_no_warning_at_its_worst_moment(lifetime, least_left, ttl):
    for cached_for in (0, ttl // 2, ttl):
        assert not warns(lifetime(ttl), least_left(ttl) - cached_for, ttl, cached_for)


@pytest.mark.parametrize(("lifetime", "left"), [(30 * DAY, DAY), (21 * DAY, DAY), (14 * DAY, HOUR), (2 * DAY, 600)])
def test_a_signature_that_should_have_been_replaced(lifetime, left):
    assert warns(lifetime, left)


def test_a_key_that_signs_nothing_in_an_older_scan():
    dnssec = Dnssec("insecure", "Why.", ("missing_ds", "weak_algorithm"), ("RSASHA1 (1024 bits)",))
    result = judge("dnssec", dns_facts(dnssec=dnssec, records={"DNSKEY": ok("257 3 5 AA==")}))
    assert (result.labels, codes(result)) == ({"dns.dnssec": "insecure"}, set())


def test_unknown_is_not_insecure():
    assert judge("dnssec", dns_facts(dnssec=Dnssec("unknown"))).status == "skipped"
