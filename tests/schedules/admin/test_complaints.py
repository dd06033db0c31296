"""The look-up is held against the practice servers' own logs."""

import ipaddress
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from demo.practice import PracticeDomain, PracticeMail, addresses, html, redirect
from scans import warc
from scans.models import Baseline, Capture, Domain
from scans.probes.contract import Document
from scans.probes.web.facts import Exchange, WebFacts
from schedules.operations import complaints
from tests.core.test_csv_export import rows
from tests.reports.export.exported import observe

URL = "/admin/schedules/complaint/"


@pytest.fixture
def look_up(admin_client):
    def pages(target, **window):
        response = admin_client.get(URL, {"target": target, **window})
        found = list(response.context["sent"])
        while "onward" in response.context:
            response = admin_client.get(f"{URL}?{response.context['onward']}")
            found += response.context["sent"]
        return found

    return pages


@pytest.fixture
def scanned(scanner, practice, add_domains):
    mail = [PracticeMail("mx.shop.test")]
    practice.add(
        PracticeDomain("shop.test", mail=mail, pages={"/": html("Shop", '<img src="/a.png">'), "/a.png": b"PNG"}),
        *(PracticeDomain(name, mail=mail, pages={"/": redirect("http://shop.test/")}) for name in ("a.test", "b.test")),
        PracticeDomain("myshop.test"),
    )
    scanner.approve()
    for name in ("a.test", "b.test", "shop.test", "myshop.test"):
        add_domains(name)
        scanner.tick()


@pytest.mark.parametrize("paged", [False, True])
def test_it_lists_what_the_servers_saw_once(scanned, look_up, practice, monkeypatch, paged):
    if paged:
        monkeypatch.setattr(complaints, "SEARCHED", 1)
        monkeypatch.setattr(complaints, "_SECONDS", 0)
    site = look_up("https://SHOP.test/x")
    web = [each for each in site if each.protocol == "HTTP"]
    seen = Counter((each.host, each.path) for each in practice.requests if each.host in ("shop.test", "www.shop.test"))
    assert Counter((each.host, "/" + each.what.split("/", 3)[3]) for each in web) == seen
    assert {each.domain for each in web} == {"a.test", "shop.test"}  # b.test shared a.test's requests
    (session,) = [each for each in site if each.what == "a session on port 25"]
    assert session.outcome == "220"
    assert {each.domain for each in site if each.protocol == "DNS"} == {"shop.test"}

    assert sum(each.what == "a session on port 25" for each in look_up(session.address)) == 1
    assert len([each for each in look_up(addresses.WEB) if each.protocol == "HTTP"]) == len(practice.requests)
    queries = {each.what for each in look_up(addresses.NAME_SERVERS[0])}
    assert queries == {"queries over TCP and with EDNS", *(f"SOA {name}.test" for name in ("a", "b", "shop", "myshop"))}
    assert {each.host for each in look_up("ns2.hosting.test")} == {"ns2.hosting.test"}


def test_the_window_and_the_limits_bound_it(scanned, look_up, time_machine, admin_client, admin_user):
    now = timezone.now()
    assert look_up("shop.test", until=(now - timedelta(minutes=5)).isoformat()) == []
    assert look_up("shop.test", since=now.isoformat()) == []
    window = {"since": (now - timedelta(hours=1)).isoformat()}
    assert any("a.png" in each.what for each in look_up("shop.test", **window))
    time_machine.move_to(now + timedelta(days=31))
    admin_client.force_login(admin_user)
    assert {"a.png" in each.what for each in look_up("shop.test", **window)} == {False}


def test_each_rescan_answers_with_its_own_address_and_time(look_up):
    urls = [f"http://shop.test/{number}" for number in range(20)]
    asked = {}
    for hours, address in [(3, "192.0.2.5"), (2, "192.0.2.6"), (1, "192.0.2.5")]:
        at = timezone.now().replace(microsecond=0) - timedelta(hours=hours)
        exchanges = [Exchange(url, "192.0.2.99", at.timestamp(), 200) for url in urls]
        exchanges.append(Exchange("http://cdn.test/", address, at.timestamp(), 200))
        observe("shop.test", at, ["web"], web=WebFacts((), exchanges=tuple(exchanges)))
        asked.setdefault(address, []).append(at)
    assert Baseline.objects.count() == 1
    assert {address: [each.at for each in look_up(address)] for address in asked} == asked
    assert len(look_up("cdn.test")) == 3


def test_the_pages_of_a_crawl_are_found_by_site_and_by_address(look_up, content_store):
    domain = Domain.objects.create(name="shop.test")
    document = Document("http://shop.test/deep", 200, (), b"x", "192.0.2.5", timezone.now().timestamp())
    warc.index(warc.write_file([warc.DomainDocument(domain.pk, domain.name, document)]))
    Capture.objects.update(crawl=1)
    for target, count in [("shop.test", 1), ("192.0.2.5", 1), ("192.0.2.50", 0), ("hop.test", 0)]:
        assert [each.what for each in look_up(target)] == ["GET http://shop.test/deep"] * count


def test_bad_questions_get_a_reason(admin_client):
    assert "neither an IP address" in admin_client.get(URL, {"target": "a b"}).text
    assert "before the end" in admin_client.get(URL, {"target": "a.test", "since": "2999-01-01"}).text
    assert "too long ago" in admin_client.get(URL, {"target": "a.test", "until": "0001-01-01"}).text


def test_a_network_covers_its_addresses_and_the_csv_has_them_all(scanned, look_up, admin_client):
    sent = look_up(addresses.WEB)
    network = ipaddress.ip_network(f"{addresses.WEB}/31", strict=False)
    assert sent
    assert [each for each in look_up(str(network)) if each.address == addresses.WEB] == sent
    assert all(ipaddress.ip_address(each.address) in network for each in look_up(str(network)))
    assert {each.protocol for each in look_up("0.0.0.0/0")} == {"DNS", "SMTP", "HTTP", "standards"}
    assert look_up("2001:db8:ffff::/48") == []
    assert f"network={network[0]}/31" in admin_client.get(URL, {"target": str(network)}).text
    found = rows(admin_client.get(URL, {"target": addresses.WEB, "_csv": 1}))
    assert [row["What"] for row in found] == [each.what for each in sent]


@given(st.ip_addresses() | st.ip_addresses(network="2001:0:a::/112"), st.integers(0, 128))
def test_the_search_text_of_a_network_misses_none_of_its_addresses(address, length):
    network = ipaddress.ip_network((address, min(length, address.max_prefixlen)), strict=False)
    assert f'"{address}"'.startswith(complaints._quoted_start(network))
