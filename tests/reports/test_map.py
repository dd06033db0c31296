from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from demo.practice import PracticeDomain, addresses
from demo.practice.domains import PracticeMail
from reports.map import drawing, hubs, reading
from reports.map.names import stored_name
from reports.map.reading import MapView, Node
from reports.models import Hub, MapObject, Relation
from retention.erasure import erase
from retention.holding import Subject
from retention.purge import purge
from retention.registry import holdings
from scans.events import registered_again
from scans.limits import cutoffs
from scans.models import Domain, Limit
from scans.probes.dns.facts import DnsFacts
from tests.core.test_csv_export import rows

OLD, NEW = {"ns.old.example": "192.0.2.1"}, {"ns.new.example": "198.51.100.1"}
A = Node("domain", "a.test")
MAP = "/admin/reports/relation/"


def ago(days):
    return timezone.now() - timedelta(days)


def needs(node, day=None):
    return [link.target.name for link in MapView(day).needs(node)]


def dependents(kind, name, day=None):
    return list(MapView(day).dependent_domains(Node(kind, name)))


def test_real_scans_draw_every_kind_of_relation_and_a_second_scan_writes_none(scanner, practice):
    mail = PracticeMail("mx.hosting.test")
    practice.add(PracticeDomain("a.test", mail=[mail], canonical="https://b.test"))
    practice.add(PracticeDomain("b.test", addresses=[addresses.WEB_SERVERS[1]]))
    scanner.scan("a.test", "b.test")
    assert set(Relation.objects.values_list("source_kind", "target_kind")) == {
        *(("domain", kind) for kind in ("name_server", "mail_server", "address", "certificate", "redirect_target")),
        *((kind, "address") for kind in ("name_server", "mail_server", "redirect_target")),
        *((kind, "certificate") for kind in ("mail_server", "redirect_target")),
        ("redirect_target", "domain"),
        ("address", "network"),
    }
    assert dependents("domain", "b.test") == ["a.test"]
    assert dependents("address", addresses.WEB_SERVERS[1]) == ["a.test", "b.test"]
    before, first = list(Relation.objects.order_by("pk").values()), MapView().needs(A)[0]
    scanner.scan("a.test")
    assert list(Relation.objects.order_by("pk").values()) == before
    assert MapView().needs(A)[0].last_seen > first.last_seen
    scanner.scan("a.test", types=["dns"])
    assert "b.test" in needs(A)
    practice.add(PracticeDomain("a.test", mail=[mail], addresses=[addresses.CLOSED]))
    scanner.scan("a.test")  # a server that is down says nothing of its redirect or its certificate
    assert list(Relation.objects.exclude(ended_at=None).values_list("target", flat=True)) == [addresses.WEB]
    practice.add(PracticeDomain("a.test", mail=[mail]))
    scanner.scan("a.test")
    assert dependents("domain", "b.test") == []


def test_how_it_looked_on_a_date(sighted):
    for days, servers in [(30, OLD), (20, OLD), (10, NEW), (5, OLD)]:
        sighted("a.test", servers, at=ago(days))
    sighted("a.test", NEW, at=ago(7))  # overtaken
    assert [needs(A, ago(days).date()) for days in (31, 30, 11, 10, 6, 0)] == [
        [],
        [*OLD],
        [*OLD],
        [*NEW],
        [*NEW],
        [*OLD],
    ]
    assert dependents("address", "198.51.100.1", ago(8).date()) == ["a.test"]
    assert dependents("address", "198.51.100.1") == []
    first = MapView().changes(A)[-1]
    assert [at.date() for at in (first.first_seen, first.last_seen, first.ended_at)] == [
        ago(days).date() for days in (30, 20, 10)
    ]


def test_a_failed_lookup_ends_nothing_and_confirms_nothing(sighted):
    start = ago(9)
    sighted("a.test", OLD, ["203.0.113.5"], at=start)
    for days in (6, 5):
        sighted("a.test", facts=DnsFacts("unreachable"), at=ago(days))
    assert [(each.last_seen, each.ended_at) for each in MapView().needs(A)] == [(start, None)] * 2
    sighted("a.test", OLD, ["203.0.113.5"], at=(later := ago(3)))
    assert [(each.first_seen, each.last_seen) for each in MapView().changes(A)] == [(start, later)] * 2
    sighted("a.test", facts=DnsFacts("nxdomain"))
    assert needs(A) == []


def test_a_shared_hosts_rotating_address_makes_no_new_rows(sighted):
    for turn in range(6):
        sighted(f"d{turn}.test", {"ns.example": f"192.0.2.{turn % 2}"})
    assert Relation.objects.filter(source="ns.example").count() == 2
    assert needs(Node("name_server", "ns.example")) == ["192.0.2.1"]


def test_indirect_dependents_are_counted_once_and_ranked_alike(sighted):
    Domain.objects.create(name="host.test")
    both = {"ns1.host.test": "192.0.2.1", "ns2.host.test": "192.0.2.2"}
    sighted(["a.test", "b.test"], both, ["192.0.2.1"], {"mx.example": "192.0.2.1"})
    sighted("c.test", NEW, mail={"mx.example": "192.0.2.1"})
    sighted("d.test", NEW)
    assert MapView().dependent_domains(Node("address", "192.0.2.1"), after="b.test") == {
        "c.test": [("mail_server", "mx.example")]
    }
    assert dependents("network", "192.0.2.0/24") == ["a.test", "b.test", "c.test"]
    assert dependents("domain", "host.test") == ["a.test", "b.test"]
    _, top = hubs.top_hubs()
    assert [(hub.name, hub.domains) for hub in top["network"]] == [("192.0.2.0/24", 3), ("198.51.100.0/24", 2)]
    assert Hub.objects.count() == 9
    for hub in Hub.objects.all():
        assert hub.domains == MapView().count_dependent_domains(Node(hub.kind, hub.name)), hub.name


def test_a_network_with_many_addresses(sighted):
    for number in range(103):
        sighted(f"d{number:03}.test", NEW, [f"192.0.2.{number}"])
    assert MapView().count_dependent_domains(Node("network", "192.0.2.0/24")) == 103


def test_a_domain_that_leaves_or_changes_hands_depends_on_nothing(sighted):
    sighted(["a.test", "b.test"], OLD, at=ago(9))
    Domain.objects.create(name="a.test", active=False, cancelled_at=ago(5))
    registered_again.send(None, domain_ids=[Domain.objects.create(name="b.test").pk])
    assert dependents("name_server", *OLD) == []
    assert dependents("name_server", *OLD, ago(6).date()) == ["a.test", "b.test"]
    hubs.close_gone_domains()
    Domain.objects.update(active=True)
    sighted(["a.test", "b.test"], OLD)
    assert dependents("name_server", *OLD, ago(3).date()) == ["b.test"]
    assert dependents("name_server", *OLD) == ["a.test", "b.test"]
    assert len(MapView().changes(Node("domain", "b.test"))) == 2


def test_nothing_outlives_its_class_even_in_a_relation_of_years(sighted, content_store):
    Limit.objects.create(data_class="dns", days=2000, starts_at=ago(3000))
    sighted(["a.test", "moved.test", "forgotten.test"], OLD, at=ago(700))
    sighted("moved.test", NEW, at=ago(500))
    sighted("a.test", OLD, at=ago(1))
    sighted("moved.test", NEW, at=ago(1))
    hubs.rank_hubs()
    Limit.objects.all().delete()
    for purged in (False, True):
        assert dependents("name_server", *OLD) == ["a.test"], purged
        assert dependents("name_server", *OLD, ago(600).date()) == []
        assert [(each.target.name, each.first_seen) for each in MapView().changes(Node("domain", "moved.test"))] == [
            (*NEW, None)
        ]
        assert MapView().seen(A).first_seen is None
        assert not MapView().exists(Node("domain", "forgotten.test"))
        assert not purge("test").error
    assert not Relation.objects.filter(source="forgotten.test").exists()
    times = [
        at
        for model in (MapObject, Relation)
        for row in model.objects.values_list("first_seen", "last_seen")
        for at in row
    ]
    assert min(filter(None, times)) > cutoffs()["dns"]
    assert purge("test").removed == {}


def test_a_scan_does_not_revive_what_a_late_purge_has_left(sighted):
    sighted("a.test", OLD, at=ago(400))
    sighted("a.test", OLD, at=(now := timezone.now()))
    assert [each.first_seen for each in MapView().changes(A)] == [now]


def test_erasure_and_download(sighted, content_store):
    domain = Domain.objects.create(name="a.test")
    sighted("b.test", OLD)
    others = set(MapObject.objects.values_list("name", flat=True)), Relation.objects.count()
    sighted("a.test", OLD | {"ns.a.test": "203.0.113.1"}, ["203.0.113.2"])
    hubs.rank_hubs()
    (holding,) = [each for each in holdings() if each.data_class == "dns" and Relation in each.models]
    assert {row["target"] for row in holding.download(Subject(domain), ago(1))} >= {"203.0.113.1", *OLD}
    assert not erase(domain, "test").error
    assert (set(MapObject.objects.values_list("name", flat=True)), Relation.objects.count()) == others
    assert not Hub.objects.filter(name="ns.a.test").exists()


def test_a_crowd_is_one_box_and_costs_no_more_queries(sighted, admin_client, monkeypatch):
    monkeypatch.setattr(reading, "COUNT_LIMIT", 50)
    monkeypatch.setattr(drawing, "COUNT_LIMIT", 50)
    costs = []
    for size in (20, 300):
        sighted([f"d{number:03}.test" for number in range(size)], OLD)
        with CaptureQueriesContext(connection) as queries:
            page = admin_client.get(f"{MAP}object/?kind=name_server&name=ns.old.example").content.decode()
        costs.append(len(queries))
    assert (page.count('class="box '), "over 50 in all" in page, costs[0]) == (9, True, costs[1])
    for query in ("kind=address&name=192.0.2.1", "kind=name_server&name=ns.old.example&of=domain"):
        page = admin_client.get(f"{MAP}dependents/?{query}&after=d099.test").content.decode()
        assert [name in page for name in (">d099.", ">d100.", ">d199.", ">d200.", "after=d199.test")] == [0, 1, 1, 0, 1]


def test_the_api(sighted, api_client_of):
    sighted(["a.test", "b.test", "c.test"], OLD, at=ago(9))
    sighted("c.test", NEW)
    get = api_client_of("researcher").get
    network = {"kind": "network", "name": "192.0.2.0/24", "on": ago(2).date(), "limit": 2}
    first = get("/api/v1/map/dependents", network).json()
    assert first["items"][0] == {"domain": "a.test", "through": [{"kind": "name_server", "name": "ns.old.example"}]}
    second = get("/api/v1/map/dependents", network | {"cursor": first["next"]}).json()
    assert ([each["domain"] for each in second["items"]], second["next"]) == (["c.test"], None)
    then = get("/api/v1/map/object", {"kind": "domain", "name": "C.test.", "on": ago(2).date()}).json()
    assert ([each["target"]["name"] for each in then["depends_on"]], len(then["history"])) == ([*OLD], 2)
    direct = get("/api/v1/map/relations?kind=address&name=192.0.2.1&of=name_server").json()
    assert [each["source"]["name"] for each in direct["items"]] == [*OLD]
    assert get("/api/v1/map/hubs?kind=name_server").json()["items"][0] == {
        "kind": "name_server",
        "name": "ns.old.example",
        "domains": 2,
    }
    queries = ["kind=domain&name=x.test", "kind=x&name=a.test", "kind=domain&name=a.test&on=9999-12-31"]
    assert [get(f"/api/v1/map/object?{query}").status_code for query in queries] == [404, 422, 400]
    assert api_client_of("auditor").get("/api/v1/map/hubs").status_code == 403


def test_search_bad_input_and_rights(sighted, admin_client, client_of):
    sighted("a.test", OLD)
    assert admin_client.get(MAP, {"q": " https://A.test/x "}).url == f"{MAP}object/?kind=domain&name=a.test"
    assert b"has seen" in admin_client.get(MAP, {"q": "\0<b>"}).content
    for query, status in {
        "": 400,
        "kind=domain&name=%00": 400,
        "kind=domain&name=a.test&on=yesterday": 400,
        "kind=domain&name=a.test&on=9999-12-31": 400,
        "kind=domain&name=a.test&on=0001-01-01": 200,
        "kind=address&name=a.test": 404,
    }.items():
        assert admin_client.get(f"{MAP}object/?{query}").status_code == status, query
    page = f"/admin/scans/domain/{Domain.objects.create(name='a.test').pk}/change/"
    assert b"Show on the map" in client_of("researcher").get(page).content
    assert b"Show on the map" not in (limited := client_of("scans.view_domain")).get(page).content
    assert {limited.get(MAP + path).status_code for path in ("", "object/", "dependents/")} == {403}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("as 64500", "AS64500"),
        ("2001:DB8:0::1", "2001:db8::1"),
        ("192.0.2.9/24", "192.0.2.0/24"),
        ("Bücher.test", "xn--bcher-kva.test"),
        (":".join(["AB"] * 32), "ab" * 32),
        ("_x.test", "_x.test"),
    ],
)
def test_names_as_people_type_them(typed, stored):
    assert stored_name(typed) == stored


def test_all_dependents_as_csv(sighted, admin_client, monkeypatch):
    monkeypatch.setattr("reports.admin.map._CSV_CHUNK", 2)
    names = ["a.test", "b.test", "c.test"]
    sighted(names, OLD)
    found = rows(admin_client.get(f"{MAP}dependents/?kind=address&name=192.0.2.1&_csv=1"))
    assert found == [{"Domain": name, "Directly": "no", "Through": "ns.old.example"} for name in names]
    found = rows(admin_client.get(f"{MAP}dependents/?kind=name_server&name=ns.old.example&of=domain&_csv=1"))
    assert [row["Name"] for row in found] == names
