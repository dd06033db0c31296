"""What the probe learns through the resolver."""

import gc
import time
from dataclasses import replace

import msgspec
import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from demo.practice import PracticeDomain, addresses
from scans.probes.connector import Outage
from scans.probes.contract import Done, Failed
from scans.probes.dns import domain
from scans.probes.dns.answers import LookupResult
from scans.probes.dns.facts import AddressOrigin, DnsFacts, Mx
from scans.probes.dns.lookup import lookup_hosts
from scans.probes.dns.probe import probe_dns
from tests.scans.probes.dns.conftest import targets
from tests.support.dns_facts import codes, judge

DIGEST = "ab" * 32


def test_everything_about_a_healthy_domain(scan, practice):
    records = [
        *("@ MX 20 backup", "@ MX 5 MAIL", "mail A 203.0.113.1", "mail AAAA 2001:db8::25", "www CNAME @"),
        *('@ TXT "v=spf1 m" "x -all"', '@ CAA 0 issue "ca.test"', "@ HTTPS 1 . alpn=h2", f"@ CDS 1 13 2 {DIGEST}"),
        *('_dmarc TXT "v=DMARC1; p=reject"', '_mta-sts TXT "v=STSv1; id=1"'),
        *(f"_25._tcp.mail TLSA 3 1 1 {DIGEST}", f"_443._tcp TLSA 3 0 1 {DIGEST}"),
    ]
    facts = scan(PracticeDomain("shop.test", dnssec="signed", records=records))
    assert (facts.status, facts.dnssec.status) == ("ok", "secure")
    assert all(answer.values and answer.signatures for answer in facts.records.values())
    assert facts.records["TXT"].values == ("v=spf1 mx -all",)
    assert facts.records["CAA"].values == ('0 issue "ca.test"',)
    assert facts.records["HTTPS"].values == ('1 . alpn="h2"',)
    assert facts.mx == (Mx(5, "mail.shop.test"), Mx(20, "backup.shop.test"))
    assert {name: host.addresses for name, host in facts.hosts.items()} == {
        "shop.test": (addresses.WEB,),
        "www.shop.test": (addresses.WEB,),
        "mail.shop.test": ("203.0.113.1", "2001:db8::25"),
        "backup.shop.test": (),
        "ns1.hosting.test": (addresses.NAME_SERVERS[0],),
        "ns2.hosting.test": (addresses.NAME_SERVERS[1], addresses.NAME_SERVER_V6),
    }
    assert facts.hosts["www.shop.test"].a.aliases == ("shop.test",)
    assert (facts.dmarc.values, facts.mta_sts.values) == (("v=DMARC1; p=reject",), ("v=STSv1; id=1",))
    assert facts.tlsa["_443._tcp.shop.test"].values == (f"3 0 1 {DIGEST}",)
    assert facts.dane["mail.shop.test"].signed
    assert msgspec.json.decode(msgspec.json.encode(facts), type=DnsFacts) == facts
    for query in practice.queries:
        to_resolver = query.address == addresses.RESOLVER
        assert (query.recursion_desired, query.dnssec_ok) == (to_resolver,) * 2


def test_a_name_that_is_not_registered(scan, practice):
    facts = scan(PracticeDomain("gone.test", delegation="absent"))
    assert (facts.status, facts.delegation.status, facts.records["MX"].status) == ("nxdomain",) * 3
    assert not any(query.name == "www.gone.test" for query in practice.queries)


def test_a_loop_of_aliases(scan):
    facts = scan(PracticeDomain("shop.test", records=["www CNAME a", "a CNAME b", "b CNAME a"]))
    assert (facts.status, facts.hosts["www.shop.test"].a.status) == ("ok", "cname_loop")


def test_a_truncated_answer_is_fetched_over_tcp(scan, practice):
    facts = scan(PracticeDomain("shop.test", records=[f'@ TXT "{n}={"x" * 200}"' for n in range(25)]))
    assert len(facts.records["TXT"].values) == 25
    assert [query.type for query in practice.queries if query.tcp] == ["TXT"]


def test_odd_bytes_become_safe_text(scan):
    facts = scan(PracticeDomain("shop.test", records=[r'@ TXT "a\000b\255\027"', r"@ MX 1 a\000\.b.shop.test."]))
    assert facts.records["TXT"].values == ("a\ufffdbÿ\ufffd",)
    assert facts.mx == (Mx(1, r"a\000\.b.shop.test"),)
    assert facts.hosts[facts.mx[0].host].a.status == "nxdomain"


@pytest.mark.parametrize("fault", ["timeout", "servfail", "refused", "malformed"])
def test_one_failed_question_is_not_absence_and_spoils_nothing_else(scan, fault):
    facts = scan(PracticeDomain("shop.test", dns_faults={"@ TXT": fault}))
    assert (facts.status, facts.records["TXT"].status, facts.records["MX"].status) == ("ok", fault, "nodata")


def test_huge_lists_cause_a_bounded_number_of_queries(scan, practice):
    records = [f"@ MX {n} mx{n}" for n in range(100)] + [f"@ A 198.51.{n // 250}.{n % 250}" for n in range(600)]
    facts = scan(PracticeDomain("shop.test", records=records))
    assert (len(facts.mx), facts.hosts["shop.test"].a.status) == (100, "malformed")
    assert len(practice.queries) < 80


def test_spf_is_followed_only_up_to_its_limit(scan):
    records = ['@ TXT "v=spf1 redirect=s0.shop.test"', 's0 TXT "unrelated"']
    records += [f's{n} TXT "v=spf1 include:%{{i}}.shop.test include:s{n + 1}.shop.test"' for n in range(30)]
    facts = scan(PracticeDomain("shop.test", records=records))
    assert list(facts.spf_includes) == [f"s{n}.shop.test" for n in range(5)]
    assert len(facts.spf_includes["s0.shop.test"].values) == 1
    assert codes(judge("mail_spf", facts)) == {"mail.spf_too_many_lookups"}


def test_a_chain_of_slow_spf_records_is_given_up(scan, meddle):
    def delay(packet):
        time.sleep(0.6 if b"\4slow" in packet[:22] else 0)
        return [packet]

    meddle(addresses.RESOLVER, delay)
    records = ['@ TXT "v=spf1 include:0.slow.shop.test -all"']
    records += [f'{n}.slow TXT "v=spf1 include:{n + 1}.slow.shop.test"' for n in range(12)]
    facts = scan(PracticeDomain("shop.test", records=records))
    assert 0 < len(facts.spf_includes) < 10
    assert codes(judge("mail_spf", facts)) == set()


def test_a_bug_on_one_domain_spares_the_others(practice, practice_context, monkeypatch):
    practice.add(PracticeDomain("a.test"), PracticeDomain("b.test", records=["@ MX 1 mail"]))
    monkeypatch.setattr(domain, "Mx", None)
    assert [type(each) for each in probe_dns(practice_context, targets("a.test", "b.test"))] == [Done, Failed]


def test_hosts_in_bulk(practice, practice_context):
    practice.add(PracticeDomain("shop.test", addresses=[addresses.WEB, addresses.WEB_V6]))
    found = lookup_hosts(practice_context, ["www.shop.test", "no.shop.test", "a..test", "x" * 70, "é.test"])
    assert found.pop("www.shop.test").addresses == (addresses.WEB, addresses.WEB_V6)
    assert [host.a.status for host in found.values()] == ["nxdomain"] * 4


@pytest.mark.parametrize(
    "layouts",
    [
        [{"autonomous_system_number": 64500, "autonomous_system_organization": "Net"}, {"country": {"iso_code": "CZ"}}],
        [{"asn": "AS64500", "as_name": "Net", "country": "Czechia", "country_code": "CZ"}],
    ],
)
def test_origins(scan, practice_context, tmp_path, layouts):
    paths = [str(tmp_path / f"{n}.mmdb") for n in range(len(layouts))]
    for path, record in zip(paths, layouts, strict=True):
        writer = MMDBWriter(ip_version=4)
        writer.insert_network(IPSet(["198.51.100.0/24"]), record)
        writer.to_db_file(path)
    facts = scan(PracticeDomain("shop.test"), context=replace(practice_context, mmdb_files=paths))
    assert facts.origins == {addresses.WEB: AddressOrigin(64500, "Net", "CZ")}


def test_a_bad_mmdb_file_is_our_fault(scan, practice_context, tmp_path):
    (path := tmp_path / "bad.mmdb").write_text("not a database")
    with pytest.raises(Outage, match=r"bad\.mmdb cannot be read"):
        scan(PracticeDomain("shop.test"), context=replace(practice_context, mmdb_files=[str(path)]))


def test_a_batch_frees_its_answers_without_the_collector(scan):
    def held():
        return sum(type(each) is LookupResult for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = held()
        scan(PracticeDomain("freed.test"))
        assert held() == before
    finally:
        gc.enable()
