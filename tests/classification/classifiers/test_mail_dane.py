import pytest

from scans.probes.dns.facts import Dnssec
from tests.support.dns_facts import NODATA, TIMEOUT, dns_facts, judge, ok

DIGEST = "ab" * 32
GOOD = ok(f"3 1 1 {DIGEST}", signatures=("TLSA 13",))


def dane(first, second, dnssec="secure"):
    tlsa = {"_25._tcp.a.test": first, "_25._tcp.b.test": second}
    return judge("mail_dane", dns_facts(mail=["a.test", "b.test"], tlsa=tlsa, dnssec=Dnssec(dnssec)))


@pytest.mark.parametrize(
    ("arguments", "strength"),
    [
        ((GOOD, GOOD), "full"),
        ((GOOD, NODATA), "partial"),
        ((NODATA, NODATA), "absent"),
        ((GOOD, GOOD, "insecure"), "ineffective"),
        ((ok(f"3 1 1 {DIGEST}"), NODATA), "ineffective"),
        ((ok(f"1 1 1 {DIGEST}", signatures=("TLSA 13",)), NODATA), "ineffective"),
    ],
)
def test_strength(arguments, strength):
    assert dane(*arguments).labels == {"mail.dane": strength}


def test_a_timeout_is_not_absence():
    assert dane(GOOD, TIMEOUT).status == "skipped"
