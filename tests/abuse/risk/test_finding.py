"""A risky name is in the lists and the exports before any scan."""

import json

import pytest
from django.db import connection

from abuse.risk import scoring
from classification.classifiers.abuse_registration_risk import WITHHELD
from classification.models import Threshold
from reports.export.sql_access import install_views
from retention.erasure import erase
from scans.models import Domain
from tests.abuse.risk.registrations import output, row
from tests.reports.export.exported import query
from tests.support.sites import BAKERY


@pytest.fixture
def new_names(campaign, register):
    register(
        row("next", email="crook@mail.test"), row("scanned", phone="+31612345678"), row("bakery", email="b@x.test")
    )


@pytest.fixture
def found(client_of, api_client_of):
    client, api = client_of("researcher"), api_client_of("researcher")

    def by_label(label):
        listed = client.get("/admin/scans/domain/", {"label": label}).context["cl"].result_list
        names, page = [], {"next": ""}
        while page["next"] is not None:
            cursor = {"cursor": page["next"]} if page["next"] else {}
            page = api.get("/api/v1/domains", {"label": label, "limit": 1, **cursor}).json()
            names += [each["domain"] for each in page["items"]]
        assert sorted(names) == [domain.name for domain in listed]
        return sorted(names)

    return by_label


def test_filters_agree_with_the_record_before_and_after_a_scan(new_names, scan_site, found, client_of):
    scan_site("scanned.test", BAKERY)
    assert found("abuse.registration_risk:true") == found("abuse.flagged:true") == ["next.test", "scanned.test"]
    assert found("abuse.registration_risk:false") == ["bakery.test"]
    as_csv = client_of("researcher").get("/admin/scans/domain/?label=abuse.registration_risk:true&_csv")
    assert {"next.test", "yes", "abuse"} <= set(as_csv.getvalue().decode().splitlines()[1].split(","))
    Threshold.objects.filter(signal="registration_risk").update(score=1)
    assert found("abuse.registration_risk:true") == []
    assert found("abuse.registration_risk:false") == ["bakery.test", "next.test", "scanned.test"]


def test_the_export_has_the_scores_with_no_restricted_reason_and_follows_an_erasure(new_names, tmp_path, content_store):
    def exported():
        rows = query(tmp_path / "export", "SELECT domain, risky, reasons FROM registration_risks")
        return {name: (risky, json.loads(reasons)) for name, risky, reasons in rows}

    output("export", str(tmp_path / "export"))
    assert (exported()["next.test"], exported()["bakery.test"]) == ((True, [WITHHELD]), (False, []))
    erase(Domain.objects.get(name="next.test"), "officer")
    assert "next.test" not in exported()
    Domain.objects.filter(name="bakery.test").update(contact="crook@mail.test")
    scoring.score_again([Domain.objects.get(name="bakery.test").pk])
    output("export", str(tmp_path / "export"))
    assert exported()["bakery.test"] == (True, [WITHHELD])


@pytest.mark.full
def test_the_sql_view_has_the_scores_with_no_restricted_reason(new_names):
    install_views()
    with connection.cursor() as cursor:
        cursor.execute("SELECT domain, risky, reasons ->> 0 FROM zonewatch_views.registration_risks ORDER BY 1")
        assert cursor.fetchall()[:2] == [("bakery.test", False, None), ("next.test", True, WITHHELD)]
