from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from abuse import cases
from abuse.admin import suspicious
from abuse.models import Case, Report, ReportList, WaitingReport
from abuse.suspicious import background, reporting
from abuse.tasks.report_lists import report_list, resume_report_lists
from core.models import AuditEntry
from scans.importers.rows import Unreadable

pytestmark = pytest.mark.django_db
NAMES = [f"n{number}.test" for number in range(7)]
OUTSIDE = [f"x{number}.example" for number in range(150)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, load):
    for module in (reporting, background, suspicious):
        monkeypatch.setattr(module, "PIECE", 3)
    load(NAMES)


def reported():
    return sorted(Report.objects.values_list("domain__name", flat=True))


def paste(client, entries):
    return client.post("/admin/abuse/report/add/", {"text": "\n".join(entries), "note": "why"}).url


def test_a_long_paste_is_reported_by_a_worker_in_pieces(admin_client, django_capture_on_commit_callbacks, monkeypatch):
    queued = []
    monkeypatch.setattr(report_list, "apply_async", lambda arguments, **_: queued.extend(arguments))
    with django_capture_on_commit_callbacks(execute=True):
        page = paste(admin_client, [*NAMES, "#" + "-" * 600_000])
    assert reported() == []
    assert background.report_piece(*queued)
    assert "3 of 7 reports made" in admin_client.get(page).text
    assert "is being reported: 3 of 7" in admin_client.get("/admin/abuse/report/").text
    report_list(*queued)
    report_list(*queued)
    assert reported() == NAMES and Case.objects.count() == 7
    assert set(Report.objects.values_list("source", "note")) == {("admin", "why")}
    assert ReportList.objects.get().finished_at and not WaitingReport.objects.exists()


def test_a_list_goes_on_where_its_worker_died(admin_client, monkeypatch, time_machine):
    paste(admin_client, NAMES)
    stored = ReportList.objects.get()
    background.report_piece(stored.pk)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(cases, "add_reports", lambda *_: 1 / 0)
        report_list(stored.pk)
    assert len(reported()) == 3
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    resume_report_lists()
    assert reported() == NAMES


def test_a_list_that_was_stored_in_part_is_never_reported(admin_client, time_machine):
    paste(admin_client, NAMES)
    ReportList.objects.update(is_stored=False)
    resume_report_lists()
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    resume_report_lists()
    assert reported() == [] and not WaitingReport.objects.exists()


def test_every_dropped_entry_can_be_seen(admin_client, client, django_user_model, capsys):
    page = paste(admin_client, OUTSIDE)
    assert "x149.example: outside our zones" in admin_client.get(f"{page}?page=2").text
    assert len(admin_client.get(f"{page}?_csv").getvalue().splitlines()) == 151
    client.force_login(django_user_model.objects.create_user("nobody", is_staff=True))
    assert client.get(page).status_code == 403
    call_command("report", *OUTSIDE)
    assert capsys.readouterr().err.count("outside our zones") == 150


def test_a_list_through_the_api(api_client_of):
    api = api_client_of("abuse analyst")
    reply = api.post("/api/v1/report-lists", {"entries": NAMES * 2000 + OUTSIDE}, content_type="application/json")
    assert (reply.status_code, reply.json()["total"], reply.json()["saved"]) == (202, 7, 0)
    resume_report_lists()
    address = f"/api/v1/report-lists/{reply.json()['id']}"
    assert api.get(address).json()["saved"] == 7
    assert len(api.get(f"{address}/dropped?limit=1000").json()["items"]) == 150
    assert api_client_of("admin").get(address).status_code == 404


@pytest.mark.django_db(transaction=True)
def test_the_command_commits_each_piece_and_says_where_it_stopped(monkeypatch, capsys):
    add_reports = cases.add_reports

    def stop_at_the_last(reports, source):
        assert connection.in_atomic_block
        if len(reports) == 1:
            raise KeyboardInterrupt
        add_reports(reports, source)

    monkeypatch.setattr(cases, "add_reports", stop_at_the_last)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        call_command("report", *NAMES)
    assert reported() == NAMES[:6]
    assert "after the first 6 of 7" in capsys.readouterr().err
    assert AuditEntry.objects.get(action="report").detail == "6 reports on 6 domains."


def test_a_list_too_long_to_hold_is_refused_whole(monkeypatch):
    monkeypatch.setattr(reporting, "MAX_MATCHES", 6)
    with pytest.raises(Unreadable, match="over 6 reports"):
        reporting.report_text("\n".join(NAMES), "ann")
    assert reported() == []
