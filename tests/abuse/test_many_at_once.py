"""Reporting, listing and deciding many domains together."""

import csv

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from abuse import related, verdicts
from abuse.admin import domain_list
from abuse.models import Case, CaseUrl, PlaybookRun, Report, ReportList
from abuse.suspicious.reporting import report_text
from tests.abuse.test_pages import staff
from tests.support.sites import PHISHING

DOMAINS = "/admin/scans/domain/"


@pytest.mark.parametrize(("verdict", "state", "runs"), [("confirmed", "confirmed", 12), ("dismissed", "dismissed", 0)])
def test_more_cases_take_no_more_queries(add_domains, django_capture_on_commit_callbacks, verdict, state, runs):
    def queries(ids):
        with CaptureQueriesContext(connection) as made, django_capture_on_commit_callbacks(execute=True):
            verdicts.decide(ids, verdict, "analyst")
        return len(made)

    names = [f"shop{number}.test" for number in range(12)]
    add_domains(*names)
    report_text("\n".join(names), "ann")
    ids = list(Case.objects.values_list("pk", flat=True))
    assert queries(ids[:2]) >= queries(ids[2:])
    assert set(Case.objects.values_list("state", "needs_verdict", "decided_by")) == {(state, False, "analyst")}
    assert set(CaseUrl.objects.values_list("verdict", flat=True)) == {verdict}
    assert PlaybookRun.objects.due().count() == runs


@pytest.mark.same_on_postgresql
def test_ticked_domains_are_reported(add_domains, admin_client, client, django_user_model, monkeypatch):
    ticked = add_domains("a.test", "b.test", "c.test")[:2]
    form = {"action": "report", "_selected_action": [domain.pk for domain in ticked]}
    staff(client, django_user_model, "view_domain")
    client.post(DOMAINS, form)
    assert not Report.objects.exists()
    assert "2 reports on 2 domains" in admin_client.post(DOMAINS, form, follow=True).text
    assert {case.domain for case in Case.objects.all()} == set(ticked)
    monkeypatch.setattr(domain_list, "PIECE", 1)
    assert "2 domains are being reported" in admin_client.post(DOMAINS, form, follow=True).text
    assert ReportList.objects.get().total == 2


@pytest.mark.same_on_postgresql
def test_the_csv_of_related_domains_has_every_page(scan_site, admin_client, monkeypatch):
    monkeypatch.setattr(related, "PAGE_SIZE", 1)
    for name in ("a.test", "b.test", "c.test"):
        scan_site(name, PHISHING.replace("<title>", "<title>=1+"))
    url = f"/admin/abuse/case/{Case.objects.earliest('pk').pk}/related/?kind=address&value=192.0.2.1"
    assert "&amp;_csv" in admin_client.get(url).text
    rows = list(csv.DictReader(admin_client.get(f"{url}&_csv").getvalue().decode("utf-8-sig").splitlines()))
    assert [(row["Domain"], row["State"]) for row in rows] == [("b.test", "open"), ("c.test", "open")]
    assert rows[0]["Title"].startswith("'=1+")
