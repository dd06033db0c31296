import base64
import io
import json
from contextlib import suppress
from datetime import timedelta

import dns.flags
import dns.message
import dns.rcode
import dns.rrset
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.atlas.comparing import compare
from reports.atlas.results import read_answers
from reports.models import Sighting
from scans.importers.rows import Unreadable
from scans.models import Limit
from scans.observations import NewObservation, prepare_partitions, store_observations
from tests.fixtures.zone_data import dns_facts

SOA = "test. SOA ns.test. root.test. 1 1 1 1 1"


def encoded(message):
    return base64.b64encode(message.to_wire()).decode()


def reply(question, *records, authority=(), rcode="NOERROR", flags="QR RA"):
    message = dns.message.make_response(dns.message.make_query(*question.split()))
    message.flags = dns.flags.from_text(flags)
    message.set_rcode(dns.rcode.from_text(rcode))
    for section, lines in ((message.answer, records), (message.authority, authority)):
        for name, kind, value in (line.split(maxsplit=2) for line in lines):
            section.append(dns.rrset.from_text(name, 60, "IN", kind, value))
    return {"result": {"abuf": encoded(message), "rt": 12.5}, "dst_addr": "192.0.2.53"}


def result(probe, attempt, days_ago=0):
    at = timezone.now() - timedelta(days_ago)
    return {"fw": 5080, "type": "dns", "msm_id": 77, "prb_id": probe, "timestamp": int(at.timestamp()), **attempt}


def address(probe, value, days_ago=0):
    return result(probe, reply("shop.test A", f"shop.test. A {value}"), days_ago)


def scanned(domain, value, days_ago=0):
    facts = dns_facts(domain.name, {"ns.dns.test": "192.0.2.53"}, (value,), {"mx.shop.test": "192.0.2.25"})
    observations = [NewObservation(domain.pk, timezone.now() - timedelta(days_ago), "dns", facts)]
    prepare_partitions(observations)
    store_observations(observations)


@pytest.fixture
def shop(add_domains):
    [domain] = add_domains("shop.test")
    scanned(domain, "192.0.2.1")
    return domain


@pytest.fixture
def atlas(tmp_path):
    def run(*results, text=None):
        (tmp_path / "results.json").write_text(text or json.dumps(results))
        output = io.StringIO()
        call_command("atlas", str(tmp_path / "results.json"), stdout=output, stderr=io.StringIO())
        return output.getvalue().splitlines()

    return run


@pytest.mark.parametrize(
    ("attempt", "theirs", "verdict"),
    [
        (reply("ShOp.test A", "shop.test. CNAME cdn.test.", "cdn.test. A 192.0.2.1"), "192.0.2.1", "same"),
        (reply("shop.test A", "shop.test. A 192.0.2.1", "shop.test. A 192.0.2.2"), "192.0.2.1, 192.0.2.2", "differs"),
        (reply("shop.test A", rcode="NXDOMAIN"), "no such name", "differs"),
        (reply("shop.test AAAA", authority=[SOA]), "no such record", "same"),
        (reply("shop.test MX", "shop.test. MX 5 MX.shop.test."), "mx.shop.test", "same"),
        (reply("www.shop.test A", authority=["shop.test. NS ns.dns.test."], flags="QR"), "ns.dns.test", "same"),
        (reply("shop.test A", rcode="SERVFAIL"), "SERVFAIL", "could_not_tell"),
        (
            {"error": {"timeout": 5000}, "qbuf": encoded(dns.message.make_query("shop.test", "A"))},
            "no reply",
            "could_not_tell",
        ),
        (reply("api.shop.test A", "api.shop.test. A 192.0.2.9"), "192.0.2.9", "not_scanned"),
    ],
)
def test_each_kind_of_answer_is_set_beside_ours(shop, atlas, attempt, theirs, verdict):
    atlas(result(1, attempt))
    assert [(str(each.theirs), each.verdict) for each in compare(shop)] == [(theirs, verdict)]


def test_the_command_keeps_each_probes_latest_and_lists_the_differences(shop, atlas):
    own_resolvers = {"resultset": [reply("shop.test A", "shop.test. A 203.0.113.6")] * 2 + [{"error": {"socket": "x"}}]}
    results = [address(1, "203.0.113.6"), address(1, "192.0.2.1", 1), address(2, "192.0.2.1"), result(3, own_resolvers)]
    others = [result(4, reply("other.example A")), {"type": "ping"}, result(5, {"result": {"abuf": "AAAA"}})]
    for text in (json.dumps(results + others), "\n".join(map(json.dumps, results + others))):
        summary, *differences = atlas(text=text)
        assert summary.startswith("4 answers stored") and "1 for names that have not been imported" in summary
        assert differences == ["shop.test A: 2 probes saw 203.0.113.6; we saw 192.0.2.1"]
    assert Sighting.objects.count() == 4 and not Sighting.objects.filter(probe=3).exclude(server="")
    assert atlas(address(2, "203.0.113.7", 3))[0].startswith("0 answers stored")


def test_an_answer_is_compared_with_the_scan_of_its_time(shop, atlas):
    scanned(shop, "192.0.2.200", days_ago=20)
    atlas(address(1, "192.0.2.200", 19), address(2, "192.0.2.200", 1))
    assert [(each.probes, each.verdict) for each in compare(shop)] == [({2}, "differs"), ({1}, "same")]


def test_a_truncated_file_changes_nothing(shop, atlas):
    with pytest.raises(CommandError, match="truncated"):
        atlas(text=json.dumps([address(1, "192.0.2.1"), address(2, "192.0.2.1")])[:-30])
    assert not Sighting.objects.exists()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 255)), max_size=4))
def test_a_damaged_message_is_read_or_refused(changes):
    attempt = reply("shop.test MX", "shop.test. CNAME a.test.", "a.test. MX 1 mx.a.test.")
    wire = bytearray(base64.b64decode(attempt["result"]["abuf"]))
    for place, byte in changes:
        wire[place] = byte
    attempt["result"]["abuf"] = base64.b64encode(wire).decode()
    answers, bad = [], []
    with suppress(Unreadable):
        answers += read_answers(io.BytesIO(json.dumps(result(1, attempt)).encode()), lambda *row: bad.append(row))
    assert len(answers) + len(bad) == 1


def test_the_map_shows_what_only_others_saw(shop, atlas, client_of):
    atlas(address(1, "203.0.113.6"), address(2, "192.0.2.1"))
    client = client_of("researcher")
    for url in (f"/admin/scans/domain/{shop.pk}/change/", "/admin/reports/relation/object/?kind=domain&name=shop.test"):
        assert "<b>203.0.113.6</b>" in client.get(url).text
    found = client.get("/admin/reports/relation/?q=203.0.113.6", follow=True).text
    assert "Names that led RIPE Atlas probes here" in found and "shop.test" in found
    assert "1 differs" in client.get("/admin/reports/relation/atlas/").text
    assert b"shop.test,shop.test,A,203.0.113.6" in client.get("/admin/reports/relation/atlas/?_csv=1").getvalue()
    assert "203.0.113.6" not in client_of("scans.view_domain").get(f"/admin/scans/domain/{shop.pk}/change/").text


def test_expiry_and_erasure_cover_the_answers(shop, atlas):
    atlas(address(1, "203.0.113.6", 40), address(2, "192.0.2.1"))
    Limit.objects.create(data_class="dns", days=30)
    assert [each.probes for each in compare(shop)] == [{2}]
    call_command("purge", stdout=io.StringIO())
    assert Sighting.objects.get().probe == 2
    call_command("erase", "shop.test", stdout=io.StringIO())
    assert not Sighting.objects.exists()
