import pytest

from tests.support.dns_facts import codes, dns_facts, judge

OTHERS = ["dns_aliases", "hosting", "ipv6", "mail_provider", "mail_spf", "mail_dmarc", "mail_mta_sts", "mail_dane"]


@pytest.mark.parametrize(
    ("status", "found"), [("ok", set()), ("nxdomain", set()), ("unreachable", {"dns.unresolvable"})]
)
def test_status(status, found):
    result = judge("dns_status", dns_facts(status=status))
    assert (result.labels, codes(result)) == ({"dns.status": status}, found)


@pytest.mark.parametrize("classifier", OTHERS)
def test_labels_go_with_a_deleted_domain_and_stay_with_an_unreachable_one(classifier):
    assert judge(classifier, dns_facts(status="nxdomain")).status == "absent"
    assert judge(classifier, dns_facts(status="unreachable")).status == "skipped"
