"""What was stored while the clock was ahead must not win over what comes after it is put right."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from abuse import faults, notices, outbox, verdicts
from abuse.models import Case, Fault, Feed, Notice
from classification import profiles
from classification.runner import Result
from crawlerproject.celery import app
from demo.practice import PracticeDomain, addresses, html
from pipeline import dispatch, periodic
from pipeline.beat import ClockSetBack, Scheduler
from pipeline.clock_repair import repair_future_times
from pipeline.reclassify import reclassify
from reports.counts.freshness import current_snapshot
from reports.counts.snapshots import take_snapshot
from reports.models import MapObject, Relation
from reports.public.editions import set_public, statistics
from retention import proof
from retention.purge import purge
from scans.models import Capture, Domain
from scans.probes.dns.facts import Dnssec
from schedules.models import Job
from schedules.operations import hosts
from tests.reports.export.exported import export, names, observe
from tests.support.sites import (
    BAKERY,
)

FAR = timedelta(days=300)


@pytest.fixture
def clock(time_machine):
    """It runs, and starts at the real time, at which the practice zone's certificates are valid."""
    time_machine.move_to(timezone.now())
    return time_machine


@pytest.mark.parametrize("error", [timedelta(minutes=2), timedelta(hours=3), timedelta(days=20), FAR], ids=str)
def test_the_next_scan_replaces_all_that_one_found(clock, scanner, practice, admin_client, error):
    practice.add(PracticeDomain("a.test", pages={"/": html("Old")}))
    scanner.scan("a.test")  # its certificate is made now
    clock.shift(error)
    ahead = scanner.scan("a.test")["a.test"]
    assert ahead["labels"]["tls.status"] == ("expired" if error == FAR else "valid")
    clock.shift(-error + timedelta(seconds=2))
    practice.add(PracticeDomain("a.test", addresses=[addresses.WEB_SERVERS[1]], pages={"/": html("New")}))

    record = scanner.scan("a.test")["a.test"]

    assert (record["labels"]["web.title"], record["labels"]["tls.status"]) == ("New", "valid")
    assert record["scanned_at"] < ahead["scanned_at"]
    assert {record["scans"][kind]["at"] for kind in ("dns", "smtp", "web", "content")} == {record["scanned_at"]}
    assert addresses.WEB_SERVERS[1] in str(record["dns"])
    reclassify(list(Domain.objects.all()))
    assert scanner.record("a.test")["labels"]["web.title"] == "New"
    in_force = Relation.objects.filter(source="a.test", target_kind="address", ended_at=None)
    assert {relation.target for relation in in_force} == {addresses.WEB_SERVERS[1]}
    assert not MapObject.objects.filter(name="a.test", last_seen__gt=timezone.now()).exists()
    page = admin_client.get("/admin/scans/domain/a.test/change/").content.decode()
    assert "→ expired" not in page and "clock was ahead" not in page


def test_a_scan_of_one_type_drops_the_other_results_of_the_wrong_clock(clock, scanner, practice):
    practice.add(PracticeDomain("a.test"))
    scanner.scan("a.test")
    clock.shift(FAR)
    assert "tls.expired" in str(scanner.scan("a.test")["a.test"]["findings"])
    clock.shift(-FAR)
    call_command("show", "a.test", stdout=(shown := io.StringIO()))
    assert "clock was ahead" in shown.getvalue()

    record = scanner.scan("a.test", types=["dns"])["a.test"]

    assert record["labels"]["dns.status"] == "ok"
    assert "tls.status" not in record["labels"] and "tls.expired" not in str(record["findings"])
    assert record["scans"]["web"] == {"status": "not_scanned"}


def test_a_slow_scan_still_yields_to_one_that_began_later(clock, scan_site):
    start = timezone.now()
    clock.shift(60)
    later = scan_site("a.test", BAKERY)
    current = profiles.load([later.pk])[later.pk]
    results = {"web_status": Result(1, "done", labels={"web.status": "error"})}
    assert profiles.merge(current, results, start, ["web"]) == current


@pytest.mark.parametrize("error", [timedelta(hours=3), FAR], ids=str)
@pytest.mark.parametrize("reached", ["imported", "claimed", "scanned"])
def test_domains_are_due_again_at_once(clock, scanner, load, probed, error, reached):
    scanner.approve()
    clock.shift(error)
    load(["a.test"])
    if reached == "claimed":
        hosts.heartbeat("", 1)
        assert dispatch.dispatch()
    if reached == "scanned":
        scanner.tick()
    clock.shift(-error)
    probed.clear()

    repair_future_times()
    scanner.tick()
    repair_future_times()
    scanner.tick()

    assert len(probed["a.test", "dns"]) == 1
    assert not Job.objects.exists()
    assert timezone.now() < Domain.objects.get().due_at < timezone.now() + timedelta(days=8)


def test_a_case_follows_later_scans_and_gets_a_deadline_again(clock, scan_site):
    clock.shift(FAR)
    scan_site("a.test")
    clock.shift(-FAR)
    scan_site("a.test", BAKERY)
    case = Case.objects.get()
    assert case.urls.get().state == "gone"
    assert case.opened_at <= timezone.now() < case.deadline < timezone.now() + timedelta(days=2)


def test_an_import_with_the_clock_ahead_hides_no_case(clock, scan_site, add_domains):
    add_domains("a.test", redelegated_at=timezone.now() + FAR)
    scan_site("a.test")
    assert Case.objects.get().urls.get().signals == ["phishing"]


def test_nobody_is_told_what_only_the_wrong_clock_found(clock, scan_site, mail_server):
    expired = Dnssec("bogus", "It has expired.", ("expired_signature",))
    clock.shift(FAR)
    scan_site("listed.test", BAKERY, dnssec=expired)
    faults.find_faults()
    notices.queue(Fault.objects.get(), "analyst")
    scan_site("unlisted.test", BAKERY, dnssec=expired)
    clock.shift(-FAR)
    repair_future_times()
    faults.find_faults()
    outbox.send_notices()
    assert (Fault.objects.count(), mail_server.received) == (1, [])


def test_a_notice_and_a_feed_do_not_wait_for_the_wrong_date(clock, scan_site, mail_server):
    scan_site("a.test")
    [case] = verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    clock.shift(FAR)
    notices.queue(case, "analyst")
    Feed.objects.create(name="Feed", address="/feed.txt", every_minutes=60)
    clock.shift(-FAR)
    repair_future_times()
    outbox.send_notices()
    assert Notice.objects.get().state == "sent"
    assert Feed.objects.get().due_at <= timezone.now()


@pytest.mark.parametrize("error", [timedelta(hours=3), FAR], ids=str)
def test_counts_and_open_statistics_go_on(clock, db, add_domains, error):
    clock.move_to(timezone.now().replace(hour=9))
    set_public(True, "admin")
    clock.shift(error)
    take_snapshot()
    clock.shift(-error)
    add_domains(*(f"d{number}.test" for number in range(200)))
    assert current_snapshot(patience=timedelta(minutes=1)).domains == 200
    assert statistics().totals == {timezone.now().date(): 200}


@pytest.mark.parametrize(("days_later", "mended"), [(5, False), (15, True)])
def test_an_export_misses_none_of_the_days_that_it_took_for_final(
    clock, db, content_store, tmp_path, days_later, mended
):
    folder = tmp_path / "export"
    clock.shift(timedelta(days=10))
    export(folder)
    clock.shift(timedelta(days=-10))
    if mended:
        repair_future_times()
    observe("a.test")
    clock.shift(timedelta(days=days_later))
    export(folder)
    assert names(folder, "dns_scans") == ["a.test"]


def test_a_purge_with_the_clock_ahead_does_not_put_off_the_next(clock, db, content_store):
    first_use = timezone.now()
    clock.shift(FAR)
    purge("test")
    clock.shift(-FAR + timedelta(hours=4))
    assert proof.LATE in proof.purge_problems(since=first_use)


def test_misdated_pages_go_a_month_after_a_purge_first_saw_them(clock, scanner, practice, content_store, tmp_path):
    def what_is_left():
        assert not purge("test").error
        exported = list(tmp_path.glob("export/content_scans/*/*")), list(tmp_path.glob("export/page_quotes/*/*"))
        stored = Capture.objects.exists(), list(content_store.rglob("*.warc.gz"))
        return {bool(each) for each in (*stored, *exported, "web.title" in scanner.record("a.test")["labels"])}

    practice.add(PracticeDomain("a.test"))
    clock.shift(FAR)
    scanner.scan("a.test")
    export(tmp_path / "export")
    clock.shift(-FAR)
    assert what_is_left() == {True}  # it may as well be that the clock is behind now
    clock.shift(timedelta(days=20))
    assert what_is_left() == {True}
    clock.shift(timedelta(days=10))
    assert what_is_left() == {False}


def test_beat_asks_to_be_started_again_when_the_clock_is_set_back(clock, transactional_db):
    periodic.install_periodic_tasks()
    PeriodicTask.objects.update(enabled=False)
    scheduler = Scheduler(app, lazy=True, max_interval=1)
    scheduler.tick()
    clock.shift(timedelta(days=2))
    scheduler.tick()
    clock.shift(timedelta(days=-2))
    with pytest.raises(ClockSetBack):
        scheduler.tick()
