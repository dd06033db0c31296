"""Export targets in the admin, and their schedule."""

from datetime import timedelta

import pytest

from core.models import Alarm, AuditEntry
from pipeline.periodic import registered_tasks
from reports.models import ExportTarget
from reports.tasks.exports import run_exports
from tests.reports.export.exported import names, observe

pytestmark = pytest.mark.usefixtures("clock")
LIST = "/admin/reports/exporttarget/"


def test_a_target_is_exported_on_its_schedule(admin_client, folder, clock):
    assert [spec.after_scans for spec in registered_tasks() if spec.task.name == run_exports.name] == [True]
    assert admin_client.post(f"{LIST}add/", {"location": f"{folder}/", "every_hours": 6}).status_code == 302
    observe("a.test")
    run_exports()
    observe("b.test")
    clock.shift(timedelta(hours=5))
    run_exports()
    assert names(folder, "labels") == ["a.test"]
    assert "up to date" in admin_client.get(LIST).text
    clock.shift(timedelta(hours=1))
    run_exports()
    assert names(folder, "labels") == ["a.test", "b.test"]

    observe("c.test")
    target = ExportTarget.objects.get()
    admin_client.post(LIST, {"action": "export_now", "_selected_action": target.pk})
    run_exports()
    assert len(names(folder, "labels")) == 3

    admin_client.post(f"{LIST}{target.pk}/change/", {"location": "/elsewhere", "every_hours": ""})
    assert list(ExportTarget.objects.values_list("location", "every_hours")) == [(str(folder), None)]
    assert "will no longer reach them" in admin_client.get(f"{LIST}{target.pk}/delete/").text
    admin_client.post(f"{LIST}{target.pk}/delete/", {"post": "yes"})
    assert AuditEntry.objects.latest("pk").action == "export target removed"


def test_a_failure_is_an_alarm_until_an_export_succeeds(folder, clock):
    other, alarms = folder.with_name("other"), Alarm.objects.filter(cleared_at=None)
    for location in (folder, other):
        ExportTarget.objects.create(location=location, every_hours=24)
    run_exports()
    away = folder.rename(folder.with_name("unmounted"))
    observe("a.test")
    clock.shift(timedelta(days=1))
    run_exports()
    assert str(folder) in alarms.get().message and not folder.exists()
    assert names(other, "labels") == ["a.test"]
    away.rename(folder)
    clock.shift(timedelta(minutes=30))
    run_exports()
    assert names(folder, "labels") == ["a.test"] and not alarms.exists()


def test_nothing_leaves_the_host_before_the_operator_is_recorded(admin_client):
    ExportTarget.objects.create(location="hdfs://127.0.0.1:9/x", every_hours=1)
    run_exports()
    assert ExportTarget.objects.get().attempted_at is None
    assert "not approved" in admin_client.get(LIST).text


@pytest.mark.parametrize("location", ["relative/folder", "ftp://host.test/x", "s3://key:secret@bucket/x"])
def test_a_bad_location_is_refused(admin_client, location):
    assert "location" in admin_client.post(f"{LIST}add/", {"location": location}).context["adminform"].form.errors
