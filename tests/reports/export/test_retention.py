"""Managed exports obey the limits and erasure."""

import io
import json
import shutil
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from django.core.management import call_command
from django.utils import timezone

from core.models import Alarm
from demo.practice import PracticeDomain, PracticeMail
from reports.models import MapObject, Relation, Snapshot, Tally
from retention.erasure import erase
from retention.models import Erasure
from retention.proof import proof
from retention.purge import preview, purge
from scans.models import Domain, Limit, Observation
from tests.reports.export.exported import data_files, export, names, observe, query
from tests.retention import store
from tests.retention.store import ago


def proven(data_class):
    (found,) = [each for each in proof().classes if each.name == data_class]
    return next((each.status, each.oldest) for each in found.holdings if each.name == "export targets")


def tables_naming(folder, text):
    files = folder.rglob("*.parquet")
    return {path.parts[-3] for path in files if text in str(pq.ParquetFile(path).read().to_pylist())}


def test_expired_data_is_never_exported(folder, clock):
    observe("a.test", ago(days=365, minutes=1))
    observe("b.test", ago(days=365, minutes=-1))
    observe("c.test", ago(days=30, minutes=1))
    observe("d.test", ago(days=30, minutes=-1))
    export(folder)
    assert names(folder, "labels") == ["b.test", "c.test", "d.test"]
    assert names(folder, "assets") == ["d.test"]


def test_a_purge_that_changes_files_changes_the_marker(folder, clock):
    observe("a.test")
    export(folder)
    exported = json.loads((folder / "_SUCCESS").read_text())
    purge("test")
    assert json.loads((folder / "_SUCCESS").read_text()) == exported
    clock.shift(timedelta(days=31))
    purge("test")
    assert json.loads((folder / "_SUCCESS").read_text()) == exported | {"redacted_at": f"{ago():%Y-%m-%dT%H:%M:%SZ}"}


def test_the_purge_runs_ahead_of_each_limit_within_its_margin(folder, clock):
    start = ago()
    observe("a.test")
    export(folder)
    for data_class, table, days, margin in (("content", "assets", 30, 1), ("dns", "dns_records", 365, 8)):
        clock.move_to(start + timedelta(days=days - margin, seconds=-1))
        purge("test")
        assert names(folder, table) == ["a.test"] and proven(data_class) == ("within", start)
        clock.move_to(start + timedelta(days=days, hours=-11))
        assert preview()[data_class]["exported rows"] == 2
        assert purge("test").removed[data_class]["exported rows"] == 2
        assert names(folder, table) == [] and proven(data_class) == ("empty", None)
        assert not list((folder / table).iterdir())
    assert not tables_naming(folder, "a.test")


def test_the_proof_reads_the_files(folder, clock):
    start = ago()
    observe("a.test")
    export(folder)
    Observation.objects.all().delete()
    clock.shift(timedelta(days=31))
    assert proven("content") == ("over", start)
    assert "content" in purge("test").overdue
    assert proven("content") == ("empty", None)


def test_a_short_limit_cuts_through_a_file(folder, clock):
    clock.shift(timedelta(hours=2))
    observe("early.test", ago(hours=5))
    observe("late.test")
    export(folder)
    Limit.objects.create(data_class="dns", days=1)
    clock.shift(timedelta(hours=17))
    purge("test")
    assert names(folder, "dns_records") == ["late.test"]


def test_summaries_forget_what_expires(folder, clock):
    old, kind = ago(days=300), {"source_kind": "domain", "target_kind": "name_server", "data_class": "dns"}
    MapObject.objects.create(name="a.test", kind="domain", data_class="dns", first_seen=old, last_seen=ago(), digest=0)
    Relation.objects.create(source="a.test", target="ns.new.test", first_seen=old, **kind)
    Relation.objects.create(source="a.test", target="ns.old.test", first_seen=old, last_seen=old, ended_at=old, **kind)
    Snapshot.objects.create(day=old.date(), taken_at=old, domains=1)
    Tally.objects.create(day=old.date(), measure="m", state="value", value="own-text", count=7, collected_at=old)
    export(folder)
    assert proven("dns") == ("within", old) and tables_naming(folder, "own-text")
    clock.shift(timedelta(days=64, hours=1))
    assert purge("test").error == ""
    assert query(folder, "SELECT target, first_seen IS NULL FROM dns_relations") == [("ns.new.test", True)]
    assert query(folder, "SELECT state, label_value, domains FROM daily_counts WHERE measure = 'm'") == [
        ("other", None, 7)
    ]
    Relation.objects.create(source="a.test", target="ns.newer.test", first_seen=ago(), **kind)
    export(folder)
    assert query(folder, "SELECT scan_date, count(*) FROM dns_relations GROUP BY 1") == [(timezone.now().date(), 2)]


def test_quotes_go_with_their_page(folder, clock):
    store.label(store.domain("expired.test"), ago(days=31), "Expired")
    store.label(store.domain("old.test"), ago(days=29), "Old")
    store.label(store.domain("alias.test"), ago(), "Gone", final_url="https://www.gone.test/")
    store.label(store.domain("kept.test"), ago(), "Kept")
    export(folder)
    assert names(folder, "page_quotes") == ["alias.test", "kept.test", "old.test"]
    assert proven("content") == ("within", ago(days=29))
    clock.shift(timedelta(hours=13))
    purge("test")
    erase(store.domain("gone.test"), "test")
    assert query(folder, "SELECT web_title FROM page_quotes") == [("Kept",)]


def test_erasure_rewrites_the_files(scanner, practice, folder):
    practice.add(*(PracticeDomain(name, mail=[PracticeMail()]) for name in ("gone.test", "kept.test")))
    scanner.scan("gone.test", "kept.test")
    observe("gone.test", ago(days=100))
    observe("kept.test", ago(days=200))
    export(folder)
    (folder / "_drafts/left.draft").write_text("gone.test")
    kept, files = tables_naming(folder, "kept.test"), data_files(folder)
    assert tables_naming(folder, "gone.test") > {"labels", "certificates", "dns_relations", "mail_sessions"}

    receipt = erase(Domain.objects.get(name="gone.test"), "test")

    assert receipt.error == "" and receipt.removed["smtp"]["exported rows"] > 2
    assert not store.files_holding("gone.test", folder)
    untouched = f"labels/scan_date={ago(days=200).date()}"
    assert [inode for path, inode in data_files(folder).items() if untouched in path] == [
        inode for path, inode in files.items() if untouched in path
    ]
    for _ in range(2):
        assert not tables_naming(folder, "gone.test") and tables_naming(folder, "kept.test") == kept
        assert names(folder, "labels") == ["kept.test"] * 2
        export(folder)


def test_a_target_out_of_reach_is_an_alarm_and_spares_no_other(folder, clock):
    away, other = folder.with_name("away"), folder.with_name("other")
    observe("old.test", ago(days=29))
    observe("gone.test")
    export(folder)
    export(other)
    folder.rename(away)
    folder.mkdir()  # a mount point
    clock.shift(timedelta(days=1))

    assert "--forget" in erase(store.domain("gone.test"), "test").error
    assert str(folder) in purge("test").error
    assert names(other, "assets") == [] and proven("content") == ("unknown", None)
    alarms = Alarm.objects.filter(cleared_at=None).values_list("key", flat=True)
    assert {"purge failed", "retention not checked", "erasure unfinished"} == set(alarms)

    away.rename(folder)
    assert purge("test").error == ""
    assert names(folder, "assets") == [] and names(folder, "labels") == ["old.test"]
    assert not alarms.all()


@pytest.mark.usefixtures("clock")
def test_a_forgotten_target_is_left_alone(folder):
    observe("a.test")
    export(folder)
    export(folder, "--forget")
    assert erase(store.domain("a.test"), "test").error == ""
    assert names(folder, "labels") == ["a.test"]


def warnings_of(*command):
    call_command(*command, stdout=io.StringIO(), stderr=(said := io.StringIO()))
    return said.getvalue()


def test_a_folder_that_has_gone_is_a_warning_and_is_erased_when_it_returns(folder, clock):
    away, other = folder.with_name("away"), folder.with_name("other")
    alarms = Alarm.objects.filter(cleared_at=None).values_list("key", flat=True)
    observe("gone.test", ago(days=1))
    observe("kept.test")
    export(folder)
    folder.rename(away)
    assert str(folder) in warnings_of("erase", "gone.test")
    clock.shift(timedelta(hours=1))
    observe("gone.test")
    export(other)
    assert warnings_of("purge").count(str(folder)) == 1
    assert set(alarms.all()) == {"retention not checked", "erasure unfinished"}
    assert proven("content") == ("unknown", None) and Erasure.objects.get().swept
    away.rename(folder)
    assert warnings_of("purge") == "" and not alarms.all()
    assert names(folder, "labels") == ["kept.test"]
    assert names(other, "labels") == ["gone.test", "kept.test"]  # the later scan


def test_an_export_starts_afresh_where_one_was_deleted(folder, clock):
    observe("a.test")
    export(folder)
    shutil.rmtree(folder)
    assert "--forget" in warnings_of("purge") and not folder.exists()
    export(folder)
    assert names(folder, "labels") == ["a.test"] and warnings_of("purge") == ""
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_erasure_takes_the_rows_of_names_under_it_that_were_scanned_by_hand(folder, clock):
    Domain.objects.create(name="www.gone.test")
    for name in ("gone.test", "www.gone.test", "shop.gone.test"):
        observe(name)
    export(folder)
    erase(store.domain("gone.test"), "test")
    assert names(folder, "labels") == ["shop.gone.test"]
