"""Abuse cases in an export."""

import json
from datetime import timedelta

import pytest

from abuse import verdicts
from abuse.models import CaseUrl
from abuse.suspicious.reporting import report_text
from core.models import AuditEntry
from retention.erasure import erase
from retention.purge import purge
from scans.models import Domain
from tests.reports.export.exported import data_files, export, names, query
from tests.reports.export.test_retention import tables_naming
from tests.support.sites import BAKERY, PHISHING

LOGIN = "http://a.test/secret-login"


@pytest.fixture
def cases(clock, scan_site):
    scan_site("a.test", BAKERY)
    report_text(LOGIN, "ann")
    scan_site("a.test", BAKERY, others={LOGIN: PHISHING})
    clock.shift(timedelta(days=10))
    scan_site("b.test")


@pytest.mark.same_on_postgresql
def test_only_an_export_that_may_hold_cases_has_them(cases, folder):
    export(folder)
    assert not (folder / "cases").exists() and not tables_naming(folder, "secret-login")

    export(folder, "--cases")
    assert "with abuse cases" in AuditEntry.objects.latest("pk").detail
    assert query(folder, "SELECT domain, state, verdict, source FROM cases") == [
        ("a.test", "open", None, "person"),
        ("b.test", "open", None, "signal"),
    ]
    files = data_files(folder)
    export(folder)
    assert data_files(folder) == files

    verdicts.decide_domains(["a.test"], "confirmed", "analyst", "A private note.")
    CaseUrl.objects.filter(case__domain__name="b.test").update(source="crawl", url="http://b.test/crawled")
    export(folder)
    [(abuse, signals)] = query(folder, "SELECT abuse, signals FROM cases WHERE verdict = 'confirmed'")
    assert (abuse, json.loads(signals)) == ("phishing", ["phishing", "reported"])
    assert query(folder, "SELECT url, verdict FROM case_urls") == [(LOGIN, "confirmed"), ("http://b.test/", None)]
    assert not any(tables_naming(folder, text) for text in ("private note", "holder@", "/crawled"))

    export(folder, "--no-cases")
    assert not tables_naming(folder, "secret-login") and not list(folder.glob("case*/*"))
    assert "case_urls" not in (folder / "_definitions/duckdb.sql").read_text()
    export(folder, "--cases")
    assert names(folder, "cases") == ["a.test", "b.test"]


@pytest.mark.same_on_postgresql
def test_erasure_reaches_them(cases, folder):
    export(folder, "--cases")
    assert not erase(Domain.objects.get(name="a.test"), "officer").error
    for _ in range(2):
        assert names(folder, "cases") == names(folder, "case_urls") == ["b.test"]
        export(folder)


@pytest.mark.same_on_postgresql
def test_the_purge_reaches_them(cases, folder, clock):
    export(folder, "--cases")
    clock.shift(timedelta(days=356))
    assert not purge("test").error
    assert names(folder, "cases") == names(folder, "case_urls") == ["b.test"]
    clock.shift(timedelta(days=10))
    assert not purge("test").error
    assert names(folder, "cases") == []
