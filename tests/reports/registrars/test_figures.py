"""The scorecard, and the registrars side by side."""

import csv
import io
from datetime import timedelta

from django.utils import timezone
from lxml import html

from abuse.models import Case
from reports.counts.snapshots import take_snapshot
from scans.models import Domain, Zone

SIDE_BY_SIDE = "/admin/reports/registrarcomparison/"


def scored(score, dnssec="insecure"):
    return {"dns.status": "ok", "standards.score": score, "dns.dnssec": dnssec}


def test_the_scorecard_against_the_zone_with_its_trend(labelled, registrar_client):
    labelled(3, scored(40), registrar="Acme", findings=["tls.expiring"])
    labelled(2, scored(90, "secure"), registrar="Beta", findings=["tls.self_signed"])
    labelled(5, scored(0), registrar="Beta", zone="other")  # where Acme has none
    take_snapshot(timezone.now().date() - timedelta(days=20))
    labelled(1, scored(100, "secure"), registrar="Acme", findings=["tls.expired"])
    labelled(2, registrar="Acme")
    labelled(4, scored(0), registrar="Acme", active=False)

    client = registrar_client("Acme")
    card = client.get("/api/v1/registrar/scorecard").json()
    figures = {each["label"]: [each[key] for key in ("domains", "own", "zone", "change")] for each in card["figures"]}
    assert card["domains"] == 6
    assert figures["standards.score"] == [4, 55, 66.7, 15]
    assert figures["dns.dnssec"] == [4, 25, 50, 25]
    assert figures["standards.routing"] == [0, None, None, None]
    assert [(each["own"], each["zone"]) for each in card["trend"]] == [(40, 60), (55, 66.7)]
    assert [(each["code"], each["domains"]) for each in card["faults"]] == [("tls.expired", 1), ("tls.expiring", 3)]

    page = html.fromstring(client.get("/registrar/").text)
    assert "55.0 of 100 -11.7 against the zone's 66.7" in " ".join(
        page.get_element_by_id("score").text_content().split()
    )
    assert page.xpath("//polyline/@points") == ["0.0,33.3 100.0,11.0", "0.0,100.0 100.0,50.0"]


def test_a_registrar_with_no_domains_or_no_count_gets_empty_pages(labelled, registrar_client, monkeypatch):
    labelled(1, scored(50), registrar="Beta")
    client = registrar_client("Acme")
    with monkeypatch.context() as patch:
        patch.setattr("reports.counts.size.SMALL", 0)
        assert "not been counted" in client.get("/registrar/").text
        assert client.get("/api/v1/registrar/scorecard").status_code == 404
    assert "None of your domains has a score" in client.get("/registrar/").text
    assert {each["zone"] for each in client.get("/api/v1/registrar/scorecard").json()["figures"]} == {None}


def test_the_registry_sees_them_side_by_side(labelled, client_of):
    [abused, *_] = labelled(4, scored(40), registrar="=Acme", findings=["tls.expired", "tls.expiring"])
    take_snapshot(timezone.now().date() - timedelta(days=20))
    labelled(1, scored(90, "secure"), registrar="=Acme")
    labelled(2, scored(80), registrar="beta", zone="other")
    labelled(3)
    for verdict in ("confirmed", "dismissed"):
        now = timezone.now()
        Case.objects.create(domain=abused, registrar="=Acme", verdict=verdict, deadline=now, ended_at=now)
    analyst = client_of("abuse analyst")

    def order(query):
        return html.fromstring(analyst.get(SIDE_BY_SIDE + query).text).xpath(
            "//*[@class='comparison']//tbody//a/text()"
        )

    assert order("") == ["All domains", "=Acme", "(not known)", "beta"]
    assert order("?sort=-standards.score")[1:] == ["beta", "=Acme", "(not known)"]
    assert order("?sort=standards.score")[1:] == ["=Acme", "beta", "(not known)"]
    assert order("?sort=-registrar")[1:] == ["beta", "=Acme", "(not known)"]
    assert order(f"?zone={Zone.objects.get(name='other').pk}") == ["All domains", "beta"]

    download = analyst.get(f"{SIDE_BY_SIDE}?_csv=1&sort=-cases").getvalue().decode("utf-8-sig")
    acme, *_ = csv.DictReader(io.StringIO(download))
    assert {heading: value for heading, value in acme.items() if value} == {
        "Registrar": "'=Acme",
        "Domains": "5",
        "Standards score": "50.0",
        "Change in 30 days": "10.0",
        "Signed with DNSSEC (%)": "20.0",
        "Errors per 100 domains": "80.0",
        "Confirmed cases": "1",
        "Cases per 10,000 domains": "2000.0",
    }
    researcher = client_of("researcher")
    assert "ases" not in researcher.get(f"{SIDE_BY_SIDE}?_csv=1").getvalue().decode()
    assert researcher.get(f"{SIDE_BY_SIDE}?sort=cases").status_code == 400
    Domain.objects.filter(registrar="beta").update(active=False)
    take_snapshot()
    assert "beta" not in order("")
