"""The monthly report follows each case while it lasts, and outlives it."""

import csv
import io
from datetime import UTC, date, datetime, timedelta

import pytest

from abuse import verdicts
from abuse.models import Case, PastCase
from abuse.monthly.report import monthly_report
from abuse.suspicious.reporting import report_text
from retention.erasure import erase
from retention.purge import purge
from scans.models import Domain
from tests.support.sites import BAKERY, FAKE_SHOP, PHISHING

URL = "/admin/abuse/pastcase/"
START = datetime(2031, 1, 31, 20, tzinfo=UTC)
JANUARY = date(2031, 1, 1)
HOUR = timedelta(hours=1)


@pytest.fixture
def clock(time_machine, content_store):
    time_machine.move_to(START, tick=False)
    return time_machine


@pytest.fixture
def month(clock, scan_site):
    """Opens four cases on the last evening of January. Three get a verdict, and one is mitigated, in February."""
    scan_site("gone.test", PHISHING)
    scan_site("shop.test", FAKE_SHOP)
    scan_site("waiting.test", PHISHING)
    scan_site("honest.test", BAKERY)
    Domain.objects.filter(name="honest.test").update(registrar="=Two <b>")
    report_text("honest.test", "ann")
    for name, verdict in (("gone.test", "confirmed"), ("honest.test", "dismissed"), ("shop.test", "confirmed")):
        clock.shift(2 * HOUR)
        verdicts.decide_domains([name], verdict, "analyst")
    clock.shift(24 * HOUR)
    scan_site("gone.test", BAKERY)


def downloaded(client, address):
    rows = csv.reader(io.StringIO(client.get(address).getvalue().decode("utf-8-sig")))
    return [",".join(row) for row in rows][1:]


def outcomes():
    return {row.group: row.cases for row in monthly_report(JANUARY).breakdowns["outcome"]}


@pytest.mark.same_on_postgresql
def test_the_figures_as_csv_and_page(month, client_of):
    analyst = client_of("abuse analyst")
    assert downloaded(analyst, f"{URL}?month=2031-01&_csv") == [
        "2031-01,total,All cases,4,2,1,1,4.0,6.0,30.0,30.0",
        "2031-01,kind,Not confirmed,2,0,1,0,4.0,4.0,,",
        "2031-01,kind,A fake shop,1,1,0,0,6.0,6.0,,",
        "2031-01,kind,Phishing,1,1,0,1,2.0,2.0,30.0,30.0",
        "2031-01,source,A signal,3,2,0,1,4.0,6.0,30.0,30.0",
        "2031-01,source,A person,1,0,1,0,4.0,4.0,,",
        "2031-01,outcome,Confirmed, not yet mitigated,1,1,0,0,6.0,6.0,,",
        "2031-01,outcome,Dismissed,1,0,1,0,4.0,4.0,,",
        "2031-01,outcome,The pages are gone,1,1,0,1,2.0,2.0,30.0,30.0",
        "2031-01,outcome,Waiting for a verdict,1,0,0,0,,,,",
        "2031-01,registrar,Registrar One,3,2,0,1,4.0,6.0,30.0,30.0",
        "2031-01,registrar,'=Two <b>,1,0,1,0,4.0,4.0,,",
    ]
    assert downloaded(analyst, f"{URL}all.csv")[12:] == ["2031-02,total,All cases,0,0,0,0,,,,"]
    assert "No case was opened" in analyst.get(URL).text
    page = analyst.get(f"{URL}?month=2031-01").text
    assert "30.0 h" in page and "=Two &lt;b&gt;" in page and ".test" not in page


@pytest.mark.same_on_postgresql
def test_a_return_and_a_reversal_take_back_what_was_counted(month, clock, scan_site):
    clock.shift(HOUR)
    scan_site("gone.test", PHISHING)
    total = monthly_report(JANUARY).total
    assert (total.cases, total.confirmed, total.mitigated, total.to_mitigation.median) == (4, 2, 0, None)
    clock.shift(HOUR)
    scan_site("gone.test", BAKERY)
    assert monthly_report(JANUARY).total.to_mitigation.median == 32 * 60

    verdicts.reverse([Case.objects.get(domain__name="gone.test").pk], "analyst")

    total = monthly_report(JANUARY).total
    assert (total.cases, total.confirmed, total.mitigated, total.to_verdict.median) == (4, 1, 0, 5 * 60)
    assert outcomes()["Waiting for a verdict"] == 2


def test_the_figures_outlive_erasure_and_purge(month, clock):
    before = monthly_report(JANUARY)
    for _ in range(2):
        assert not erase(Domain.objects.get(name="gone.test"), "officer").error
        assert monthly_report(JANUARY) == before
    erase(Domain.objects.get(name="shop.test"), "officer")
    clock.shift(timedelta(days=400))
    for _ in range(2):
        assert not purge("test").error

    after = monthly_report(JANUARY)
    assert not Case.objects.exists() and ".test" not in str(list(PastCase.objects.values()))
    assert after.total == before.total
    assert all(after.breakdowns[name] == before.breakdowns[name] for name in ("kind", "source", "registrar"))
    assert outcomes() == {"The pages are gone": 1, "Dismissed": 1, "Erased before it was closed": 1, "It expired": 1}


@pytest.mark.same_on_postgresql
def test_who_may_read_it_and_wrong_months(clock, client_of):
    for address in (URL, f"{URL}?_csv", f"{URL}all.csv"):
        assert client_of("researcher").get(address).status_code == 403
    reader = client_of("abuse.view_case")
    assert "Monthly report" in reader.get("/admin/").text
    assert reader.get(f"{URL}?month=2020-05").status_code == 200
    for text in ("2031-13", "2031-02", "9999-12", "0000-01", "May", "\0"):
        assert reader.get(URL, {"month": text}).status_code == 400
