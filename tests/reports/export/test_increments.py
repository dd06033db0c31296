"""No row is lost or doubled, whenever it arrives and wherever the export stops."""

import itertools
import json
import shutil
from datetime import timedelta

import pytest
from django.core.management import CommandError

from reports.export.store import ExportStore
from reports.models import ExportTarget
from schedules.models import Job, Run
from tests.reports.export.exported import data_files, export, names, observe
from tests.retention import store
from tests.retention.store import ago

pytestmark = pytest.mark.usefixtures("clock")


def test_only_what_changed_is_written(folder, clock):
    observe("old.test", ago(days=3))
    observe("today.test")
    export(folder)
    before = data_files(folder)
    assert "rows" not in export(folder)
    assert data_files(folder) == before

    clock.shift(60)
    observe("old.test", kinds=["smtp"])
    assert export(folder).split()[:3] == ["smtp_scans", "+1", "rows"]
    changed = {path for path, inode in data_files(folder).items() if before[path] != inode}
    assert changed == {"smtp_scans/scan_date=2030-01-07/part-06.parquet"}
    assert names(folder, "smtp_scans") == ["old.test", "old.test", "today.test"]
    assert json.loads((folder / "_SUCCESS").read_text())["finished_at"] == "2030-01-07T09:31:00Z"


@pytest.mark.parametrize("late", [timedelta(hours=20), timedelta(days=5)])
def test_what_is_committed_long_after_its_start_is_not_missed(folder, clock, late):
    start = ago()
    observe("quick.test", start + timedelta(seconds=1))
    if late > timedelta(days=1):  # it was paused
        run = Run.objects.create(kind="requested")
        Job.objects.create(run=run, domain=store.domain("slow.test"), started_at=start, wake_at=start)
    clock.shift(late)
    for kinds in (["dns"], ["web"], ["labels"]):
        export(folder)
        observe("slow.test", start, kinds)
    Job.objects.all().delete()
    clock.shift(timedelta(days=9))
    export(folder)
    for table in ("dns_records", "web_routes", "labels"):
        assert names(folder, table) == ["quick.test", "slow.test"]


def test_settled_history_is_not_read_again(folder, django_assert_max_num_queries):
    for day in range(2, 22):
        observe("a.test", ago(days=day), ["smtp"])
    export(folder)
    with django_assert_max_num_queries(200) as queries:
        export(folder)
    assert not [each for each in queries if 'SUM("scans_observation"' in each["sql"]]


class Killed(BaseException):
    pass


def test_it_may_stop_before_any_file_is_published(folder, monkeypatch):
    observe("first.test", kinds=["dns"])
    export(folder)
    shutil.copytree(folder, saved := folder.with_name("saved"))
    observe("second.test", kinds=["dns"])
    observe("yesterday.test", ago(hours=20), ["dns"])
    publish = ExportStore.publish
    for steps in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(saved, folder)
        left = iter(range(steps))

        def publish_or_die(place, path, left=left):
            if next(left, None) is None:
                raise Killed
            publish(place, path)

        with monkeypatch.context() as patch:
            patch.setattr(ExportStore, "publish", publish_or_die)
            try:
                export(folder)
                break
            except Killed:
                pass
        meanwhile = names(folder, "dns_records")
        assert len(set(meanwhile)) == len(meanwhile) and "first.test" in meanwhile
        assert meanwhile == ["first.test"] or not (folder / "_SUCCESS").exists()
        export(folder)
        assert (
            names(folder, "dns_records")
            == names(folder, "dns_scans")
            == ["first.test", "second.test", "yesterday.test"]
        )
        assert (folder / "_SUCCESS").exists() and not list(folder.glob("_drafts/*"))
    assert steps >= 6


def test_lost_files_come_back_and_strangers_are_left_alone(folder):
    observe("a.test", ago(days=9))
    export(folder)
    (folder / "labels/notes.txt").write_text("mine")
    next(folder.glob("labels/*/*.parquet")).unlink()
    export(folder)
    assert names(folder, "labels") == ["a.test"]
    next(folder.glob("labels/*/*.parquet")).write_text("damaged")
    export(folder, "--rewrite")
    assert names(folder, "labels") == ["a.test"]
    assert (folder / "labels/notes.txt").read_text() == "mine"
    shutil.rmtree(folder)
    export(folder)
    assert names(folder, "labels") == ["a.test"]


def test_another_installations_export_is_not_overwritten(folder):
    folder.mkdir()
    (folder / "_manifest.json").write_text('{"installation": "other"}')
    with pytest.raises(CommandError, match="another installation"):
        export(folder)
    assert not ExportTarget.objects.exists()


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("place", "code", "message"),
    [
        ("", 2, "give a folder"),
        ("ftp://host.test/x", 2, "expected a folder"),
        ("s3://", 2, "expected s3://BUCKET"),
        ("s3://key:hunter2@bucket/x", 2, "AWS_ACCESS_KEY_ID"),
        ("s3://bucket/x?secret_key=hunter2", 2, "expected s3://BUCKET"),
        ("hdfs://127.0.0.1:port/x", 2, "integer"),
        (f"{__file__}/export", 1, "directory"),
    ],
)
def test_a_bad_place_is_refused(place, code, message):
    with pytest.raises(CommandError, match=message) as refusal:
        export(place)
    assert refusal.value.returncode == code and "hunter2" not in str(refusal.value)
    assert not ExportTarget.objects.exists()


def test_missing_libraries_are_named(folder, monkeypatch):
    monkeypatch.setenv("ARROW_LIBHDFS_DIR", str(folder))
    monkeypatch.delenv("HADOOP_HOME", raising=False)
    with pytest.raises(CommandError, match="HDFS needs Java and Hadoop's libhdfs"):
        export("hdfs://127.0.0.1:9/zonewatch")
    monkeypatch.setattr("reports.export.locations.find_spec", lambda name: None)
    with pytest.raises(CommandError, match=r"pip install 'zonewatch\[export\]'"):
        export(folder)
