import pytest

from scans.probes.dns.facts import Delegation
from tests.support.dns_facts import TIMEOUT, dns_facts, judge


@pytest.mark.parametrize(
    ("servers", "provider"),
    [
        (["ada.ns.cloudflare.com"], "Cloudflare"),
        (["ns-1.awsdns-07.co.uk", "ns-2.awsdns-61.org", "ns.other.test"], "Amazon"),
        (["ns.notcloudflare.com"], "notcloudflare.com"),
        (["cloudflare.com.example.co.uk"], "example.co.uk"),
        (["ns1.shop.test", "ns2.shop.test"], "self-hosted"),
    ],
)
def test_provider(servers, provider):
    assert judge("dns_provider", dns_facts(ns=servers)).labels == {"dns.provider": provider}


def test_the_parent_still_names_the_provider_of_a_dead_domain():
    facts = dns_facts(status="unreachable", records={"NS": TIMEOUT})
    assert judge("dns_provider", facts).labels == {"dns.provider": "dns.test"}


def test_no_answer_from_either_side():
    facts = dns_facts(records={"NS": TIMEOUT}, delegation=Delegation("test", "unknown"))
    assert judge("dns_provider", facts).status == "skipped"
