"""A researcher sees what scans found, but not what was reported."""

import pytest
from django.utils import timezone
from pyarrow import parquet

from abuse.suspicious.reporting import report_text
from classification.reported_urls import PublicView
from demo.practice import PracticeDomain, showcase_pages
from reports.export.sql_views import views
from scans.models import Capture, Domain, Zone
from scans.probes.web.facts import Route, WebFacts
from tests.reports.export.exported import export, observe
from tests.reports.export.test_sql_views import ask  # noqa: F401 (a fixture)

MARKER = "told-in-confidence"


@pytest.fixture
def florist(scanner, practice):
    kit = showcase_pages.phishing("PayPal").replace("</head>", '<link rel="stylesheet" href="kit.css"></head>')
    pages = showcase_pages.small_firm("florist", "bouquets") | {f"/{MARKER}/in.php": kit, f"/{MARKER}/kit.css": "p{}"}
    practice.add(PracticeDomain("florist.test", pages=pages))
    domain = Domain.objects.create(name="florist.test", zone=Zone.objects.create(name="test"), due_at=timezone.now())
    scanner.approve()
    report_text(f"https://florist.test/{MARKER}/in.php http://{MARKER}.florist.test:8080/", "feed")
    scanner.tick()
    assert Capture.objects.filter(url__contains=MARKER).count() == 2
    return domain


@pytest.mark.parametrize(("group", "sees_reports"), [("researcher", False), ("abuse analyst", True)])
def test_pages_and_the_api(florist, client_of, api_client_of, group, sees_reports):
    client, api = client_of(group), api_client_of(group)
    page = client.get(f"/admin/scans/domain/{florist.pk}/change/")
    replies = [page, client.get(f"/admin/scans/domain/{florist.pk}/record.json")]
    replies += [api.get(f"/api/v1/{path}") for path in ("records", "domains/florist.test/record")]
    replies += [api.get(f"/api/v1/domains/florist.test/history?kind={kind}") for kind in ("web", "content")]
    for reply in replies:
        assert "http://florist.test/" in reply.text or "https://florist.test/" in reply.text
        assert (MARKER in reply.text) == sees_reports, reply.request["PATH_INFO"]
    assert ("reported as suspicious" in page.text) == sees_reports
    for capture in Capture.objects.filter(url__contains=MARKER):
        download = client.get(f"/admin/scans/domain/{florist.pk}/content/{capture.pk}/")
        assert download.status_code == (200 if sees_reports else 404)


def test_the_export(florist, tmp_path):
    export(tmp_path / "export")
    files = (tmp_path / "export").rglob("*.parquet")
    text = str([parquet.ParquetFile(file).read().to_pylist() for file in files])
    assert "florist.test/robots.txt" in text
    assert "another page than the main one" in text
    assert MARKER not in text


@pytest.mark.full
def test_the_sql_views(ask, florist):  # noqa: F811
    text = str([ask(f"SELECT * FROM {name}") for name in views()])
    assert "http://florist.test/" in text
    assert "another page than the main one" in text
    assert MARKER not in text


def test_a_host_that_only_a_report_led_to_is_hidden_whole(db):
    routes = (Route(("http://shop.test/",), "reply"),)
    observe("shop.test", web=WebFacts(routes, reported=(Route(("http://login.shop.test/",), "reply"),)))
    domain = Domain.objects.get()
    view = PublicView([domain.pk])
    assert view.shows(domain.pk, "http://shop.test/css/a.css")
    assert not view.shows(domain.pk, "http://login.shop.test/css/a.css")
