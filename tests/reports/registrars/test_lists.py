"""A registrar's faults and domains."""

import csv
import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import html

from classification.models import Profile
from classification.registry import finding_kinds
from demo.practice import PracticeDomain
from reports.counts.snapshots import take_snapshot
from reports.registrars import faults, views
from scans.importers.importing import new_import, run_import
from tests.test_api import everything

SCANNED = {"dns.status": "ok"}


def download(client, path):
    return list(csv.DictReader(io.StringIO(client.get(path).getvalue().decode("utf-8-sig"))))


def names_on_pages(client, path):
    names, query = [], [""]
    while query:
        page = html.fromstring(client.get(path + query[0]).text)
        names += page.xpath("//tbody/tr/th/a/text()")
        query = page.xpath("//a[@rel='next']/@href")
    return names


def test_a_real_fault_says_what_is_wrong_and_what_to_do(scanner, practice, add_domains, registrar_client):
    practice.add(PracticeDomain("xn--caf-dma.test", cert="expired"))
    add_domains("xn--caf-dma.test", registrar="Acme")
    record = scanner.scan("xn--caf-dma.test")["xn--caf-dma.test"]
    client = registrar_client("Acme")

    rows = download(client, "/registrar/faults.csv")
    assert [f"{row['What is wrong']} {row['What to do']}" for row in rows] == [f["message"] for f in record["findings"]]
    assert (rows[0]["Code"], rows[0]["What to do"]) == ("tls.expired", finding_kinds()["tls.expired"].advice)
    page = client.get("/registrar/domains/Café.test./").text
    assert "Certificate has expired" in page and "Sign the zone" in page
    [row] = download(client, "/registrar/domains.csv")
    assert (row["Standards score"], row["Errors"]) == (str(record["labels"]["standards.score"]), "1")


@pytest.mark.parametrize(("window", "time_limit"), [(20_000, 60), (3, -1)])
def test_faults_come_worst_first_and_once(labelled, registrar_client, monkeypatch, window, time_limit):
    monkeypatch.setattr(faults, "WINDOW", window)
    monkeypatch.setattr(faults, "TIME_LIMIT", time_limit)
    monkeypatch.setattr(faults, "_CHUNK", 2)
    monkeypatch.setattr(views, "PAGE", 3)
    mild = labelled(2, SCANNED, registrar="Acme", findings=["tls.expiring", "web.hsts_malformed"])
    labelled(2, SCANNED, registrar="Beta", findings=["tls.expired"])
    labelled(2, SCANNED, registrar="Acme")
    labelled(1, SCANNED, registrar="Acme", findings=["tls.expired"], active=False)
    labelled(5, SCANNED, registrar="Acme", findings=["tls.expired"], at=timezone.now() - timedelta(days=400))
    bad = labelled(3, SCANNED, registrar="Acme", findings=["dns.lame_server", "tls.expired"])
    expected = [(each.name, code) for each in bad for code in ("dns.lame_server", "tls.expired")]
    expected += [(each.name, code) for code in ("tls.expiring", "web.hsts_malformed") for each in mild]
    client = registrar_client("Acme")

    def listed(**query):
        return [(each["domain"], each["code"]) for each in everything(client, "/registrar/faults", **query)]

    assert listed(limit=1) == listed(limit=4) == expected
    assert listed(severity="warning") == expected[6:8]
    assert listed(code="tls.expired", limit=1) == expected[1:6:2]
    assert [(row["Domain"], row["Code"]) for row in download(client, "/registrar/faults.csv")] == expected
    assert names_on_pages(client, "/registrar/faults/") == [name for name, _ in expected]
    assert len(set(names_on_pages(client, "/registrar/domains/"))) == 12


def test_what_a_dead_site_once_had_is_no_fault(scanner, practice, add_domains, registrar_client, time_machine):
    practice.add(PracticeDomain("a.test", cert="expired"))
    add_domains("a.test", registrar="Acme")
    scanner.scan("a.test")
    practice.remove("a.test")
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    scanner.scan("a.test", types=["dns"])
    assert "tls.expired" in Profile.objects.get().codes
    client = registrar_client("Acme")
    assert everything(client, "/registrar/faults", code="tls.expired") == []
    assert "tls.status" not in client.get("/api/v1/registrar/domains/a.test").json()["labels"]


def test_an_imported_transfer_moves_a_domain_before_the_next_count(labelled, registrar_client, monkeypatch):
    [domain] = labelled(1, SCANNED, registrar="Acme", findings=["tls.expired"])
    take_snapshot()
    monkeypatch.setattr("reports.counts.size.SMALL", 0)  # a large zone is not counted again for a page
    acme, beta = registrar_client("Acme"), registrar_client("Beta")
    lists = ["/registrar/faults/", "/registrar/faults.csv", "/registrar/domains/", "/registrar/domains.csv"]
    lists += ["/registrar/domains/?q=d0", "/api/v1/registrar/faults", "/api/v1/registrar/domains"]
    details = [f"/registrar/domains/{domain.name}/", f"/api/v1/registrar/domains/{domain.name}"]

    def sees(client):
        return {domain.name.encode() in client.get(path).getvalue() for path in lists + details}

    assert (sees(acme), sees(beta)) == ({True}, {False})
    run_import(new_import("transfers", "test"), io.BytesIO(f"domain,registrar\n{domain.name},Beta\n".encode()))
    assert (sees(acme), sees(beta)) == ({False}, {True})


def test_a_domains_page_words_its_labels(labelled, registrar_client):
    plugins = {"content.plugins": ["akismet", "jetpack"], "content.plugins_version": {"jetpack": "12.1"}}
    [domain] = labelled(1, plugins | {"web.hsts": False, "web.final_url": "https://other.test/"}, registrar="Acme")
    page = html.fromstring(registrar_client("Acme").get(f"/registrar/domains/{domain.name}/").text)
    assert page.xpath("//dd/text()") == ["no", "akismet; jetpack 12.1"]


def test_bad_queries_get_a_reason(registrar_client):
    client = registrar_client("Acme")
    for path in ("faults/?code=x", "faults.csv?severity=x", "faults/?start=-1", f"domains/?start={10**30}"):
        assert client.get(f"/registrar/{path}").status_code == 400, path
    assert client.get("/registrar/domains/?q=%00").status_code == 400
    assert client.get("/registrar/domains/a%00.test/").status_code == 404
    assert client.get(f"/registrar/faults/?start={2**57}").status_code == 200
    assert client.post(f"/registrar/tokens/{10**30}/revoke/").status_code == 404
    assert "tls.expired" in client.get("/api/v1/registrar/faults?code=abuse.phishing").text


def test_queries_do_not_grow_with_the_domains(labelled, registrar_client, admin_client):
    client = registrar_client("Acme")
    asked = [(client, f"/registrar/{path}") for path in ("", "faults/", "domains/", "cases/")]
    asked += [(client, f"/api/v1/registrar/{path}") for path in ("scorecard", "faults?limit=50", "domains")]
    asked += [(admin_client, "/admin/reports/registrarcomparison/")]
    client.get("/api/v1/registrar/cases")  # notes that the token was used

    def queries(more, others):
        labelled(more, SCANNED | {"standards.score": 50}, registrar="Acme", findings=["tls.expired"])
        for name in others:
            labelled(1, SCANNED, registrar=name)
        take_snapshot()
        counts = []
        for asker, path in asked:
            with CaptureQueriesContext(connection) as captured:
                assert asker.get(path).status_code == 200
            counts.append(len(captured))
        return counts

    assert queries(60, "a") == queries(600, "bcdef")
