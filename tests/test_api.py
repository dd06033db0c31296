import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from core.models import AuditEntry
from demo.practice import PracticeDomain
from pipeline import dispatch
from scans.importers import uploads
from scans.models import Domain
from schedules.models import Run
from schedules.operations import controls


@pytest.fixture
def api(api_client_of):
    return api_client_of("admin")


def post(api, path, body=None):
    return api.post(f"/api/v1{path}", body, content_type="application/json")


def everything(api, path, **query):
    items, cursor = [], ""
    while cursor is not None:
        page = api.get(f"/api/v1{path}", query | {"cursor": cursor}).json()
        items, cursor = items + page["items"], page["next"]
    return items


def names(api, path="/domains", **query):
    return [each["domain"] for each in everything(api, path, **query)]


def test_paging_gives_each_domain_once(api, add_domains):
    wanted = [domain.name for domain in add_domains(*(f"d{n}.test" for n in range(6)))]
    for limit in (1, 3, 4, 6, 7):
        assert names(api, limit=limit) == wanted
    assert api.get("/api/v1/domains?limit=6").json()["next"] is None


def test_filters_and_history_on_real_scans(api, scanner, practice, add_domains, time_machine):
    practice.add(PracticeDomain("good.test", dnssec="signed"), PracticeDomain("bad.test", dnssec="wrong_ds"))
    add_domains("good.test", "bad.test", registrar="Acme")
    add_domains("gone.example", active=False)
    scanner.scan("good.test", types=["dns"])
    record = scanner.scan("good.test", "bad.test")["good.test"]

    assert api.get("/api/v1/domains/GOOD.test./record").json() == record
    assert names(api, "/records", label="dns.dnssec:secure") == ["good.test"]
    assert names(api, label=["dns.status:ok", "dns.dnssec:bogus"]) == ["bad.test"]
    assert "good.test" in names(api, label="abuse.phishing:false")
    assert names(api, label="web.redirects:0", limit=1)[0] == "good.test"
    assert names(api, finding="dnssec.ds_mismatch") == ["bad.test"]
    assert names(api, zone="Example.") == names(api, active="false") == ["gone.example"]
    assert names(api, registrar="Acme") == ["good.test", "bad.test"]
    history = everything(api, "/domains/good.test/history", limit=1)
    assert [set(scan["results"]) for scan in history] == [
        {"dns", "smtp", "web", "content", "labels"},
        {"dns", "labels"},
    ]
    labels = everything(api, "/domains/good.test/history", kind="labels")
    assert [scan["results"]["labels"]["labels"]["dns.dnssec"] for scan in labels] == ["secure", "secure"]
    proof = api.get("/api/v1/retention/proof").json()
    assert {each["name"]: each["status"] for each in proof["classes"]}["dns"] == "within"

    time_machine.move_to(timezone.now() + timedelta(days=31))  # and no purge has run
    assert "content" not in everything(api, "/domains/good.test/history")[0]["results"]
    time_machine.shift(timedelta(days=335))
    assert everything(api, "/domains/good.test/history") == []
    assert names(api, label="dns.status:ok") == names(api, finding="dnssec.ds_mismatch") == []


@pytest.mark.parametrize(
    ("group", "scopes", "shown"),
    [
        ("abuse analyst", ["read", "contacts"], True),
        ("abuse analyst", ["read"], False),
        ("researcher", ["read", "contacts"], False),
    ],
)
def test_contacts_need_the_scope_and_the_permission(api_client_of, add_domains, group, scopes, shown):
    add_domains("a.test", contact="owner@mail.test")
    client = api_client_of(group, scopes=scopes)
    for path in ("domains", "domains/a.test"):
        assert ("owner@mail.test" in client.get(f"/api/v1/{path}").text) == shown
    assert ("contact" in client.get("/api/v1/domains/a.test").json()) == shown


def test_bad_requests_get_a_reason(api, add_domains):
    add_domains("a.test")
    for path, status, reason in [
        ("domains?cursor=nonsense", 400, "cursor"),
        ("domains?cursor=é", 400, "cursor"),
        ("domains/a.test/history?cursor=____________", 400, "cursor"),
        ("domains?limit=0", 422, "limit"),
        ("domains?label=dns.status", 400, "NAME:VALUE"),
        ("domains?label=web.title:Home", 400, "quotes a page"),
        ("domains?finding=nope", 400, "dns.lame_server"),
        ("domains?zone=a b", 400, "space"),
        ("domains?registrar=%00", 400, "NUL"),
        ("domains/a_b.test", 400, "not a domain name"),
        ("domains/b.test/record", 404, "no such domain"),
        ("domains/a.test/history?kind=ftp", 400, "labels"),
        (f"runs/{10**30}", 404, "Not Found"),
    ]:
        response = api.get(f"/api/v1/{path}")
        assert (response.status_code, reason in response.text) == (status, True), path


def test_a_run_is_started_steered_and_finished(api, scanner, practice, add_domains):
    practice.add(PracticeDomain("a.test"), PracticeDomain("b.test"))
    add_domains("a.test", "b.test", due_at=None)
    started = post(api, "/runs", {"zone": "test", "types": ["dns"]})
    run = f"/runs/{started.json()['id']}"
    assert (started.status_code, started.json()["total"]) == (201, 2)
    assert "operator" in started.json()["waiting_for"]
    scanner.approve()
    assert post(api, f"{run}/pause").json()["state"] == "paused"
    scanner.tick()
    assert api.get(f"/api/v1{run}").json()["finished"] == 0
    assert post(api, f"{run}/pause").status_code == 409
    post(api, f"{run}/resume")
    scanner.tick()
    dispatch.dispatch()  # which closes the run
    assert [(each["state"], each["finished"]) for each in everything(api, "/runs", state="done")] == [("done", 2)]
    second = post(api, "/runs", {"names": ["A.test"]}).json()
    assert post(api, f"/runs/{second['id']}/cancel").json()["state"] == "cancelled"
    assert api.token.prefix in AuditEntry.objects.latest("id").actor


def test_a_faulty_request_starts_no_run(api, add_domains):
    add_domains("a.test")
    controls.pause("smtp", "test")
    for body, reason in [
        ({}, "either names or a zone"),
        ({"names": ["a.test", "other.test"]}, "other.test: it has not been imported"),
        ({"names": ["a.test"], "types": ["ftp"]}, "no scan type"),
        ({"names": ["a.test"], "types": ["smtp"]}, "paused"),
        ({"names": ["a.test"], "type": ["dns"]}, "Extra inputs"),
        ({"zone": "example"}, "no active domain"),
    ]:
        response = post(api, "/runs", body)
        assert response.status_code in (400, 422)
        assert reason in response.text
    assert not Run.objects.exists()


def test_import_with_a_confirmation_and_then_report(api, content_store):
    def upload(lines, **options):
        file = SimpleUploadedFile("zone.txt", "".join(f"{line}\n" for line in lines).encode())
        return api.post("/api/v1/imports", {"file": file, **options})

    def outcome(response):
        uploads.run_stored(response.json()["id"])
        return api.get(f"/api/v1/imports/{response.json()['id']}").json()

    first = outcome(upload([*(f"d{n}.test" for n in range(300)), "not a name"], zone="test"))
    assert (first["state"], first["added"], first["bad_rows"][0][0]) == ("done", 300, 301)
    second = outcome(upload(["d1.test"], zone="test"))
    assert (second["state"], Domain.objects.filter(active=True).count()) == ("refused", 300)
    assert outcome(post(api, f"/imports/{second['id']}/confirm"))["gone"] == 299
    assert post(api, f"/imports/{second['id']}/discard").status_code == 409
    assert post(api, f"/imports/{upload(['x.test']).json()['id']}/discard").json()["state"] == "discarded"
    assert upload(["a.test"], encoding="nope").status_code == 400
    assert len(everything(api, "/imports", limit=2)) == 3

    reported = post(api, "/reports", {"entries": ["hxxp://d1[.]test/login", "elsewhere.example"]}).json()
    assert reported["reports"] == [{"domain": "d1.test", "url": "http://d1.test/login"}]
    assert sum(reported["dropped"].values()) == 1
    assert post(api, "/reports", {"entries": ["???"]}).status_code == 400


def test_the_documentation_is_served_from_here(client):
    assert "/api/v1/runs/{id}/pause" in client.get("/api/v1/openapi.json").json()["paths"]
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/api/v1/docs").text)
    assert [client.get(link).status_code for link in links if link != "data:,"] == [200, 200, 200]


def test_a_filter_that_would_be_ignored_is_refused(api, add_domains):
    add_domains("shop.test")
    unknown = api.get("/api/v1/domains?registar=Acme")
    assert unknown.status_code == 400
    assert "no parameter 'registar'" in unknown.json()["detail"] and "registrar" in unknown.json()["detail"]
    assert api.get("/api/v1/domains?registrar=a&registrar=b").status_code == 400
    assert api.get("/api/v1/domains/shop.test?limit=1").status_code == 400


def test_the_document_gives_each_state_its_own_values(client):
    schemas = client.get("/api/v1/openapi.json").json()["components"]["schemas"]
    assert schemas["RunOut"]["properties"]["state"]["enum"] == Run.State.values
    assert schemas["RunOut"]["properties"]["kind"]["enum"] == Run.Kind.values
