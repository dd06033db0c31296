from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from abuse.suspicious.reporting import report_text
from core.bulk import to_json
from demo.practice import PracticeDomain, Reply
from frontier.models import OptOut
from pipeline import dispatch
from scans.models import Domain
from schedules.models import Category, Interval, Job, Membership
from schedules.operations import controls
from schedules.planning import DAY, History, next_slot
from tests.fixtures.schedule import START

STEP = 0.5  # days between ticks
DOWN_FROM, DOWN_UNTIL, END = 44, 53, 70


def ticks(first, last):
    return [n * STEP for n in range(int(first / STEP), int(last / STEP) + 1) if not DOWN_FROM < n * STEP < DOWN_UNTIL]


def promised(anchor, period, first, last):
    """The ticks in (first, last] that a scan every `period` days falls on, if one falls on `anchor`."""
    slots = (anchor + n * period for n in range(-END, END))
    return {next(day for day in ticks(0, 200) if day >= slot) for slot in slots if first < slot <= last}


def test_seventy_days_give_each_domain_exactly_the_scans_of_the_table(scanner, clock, ours, probed):
    scanner.approve()
    for name in ("plain.test", "other.test", "reported.test", "verified.test", "gone.test"):
        ours(name)
    ours("new.test", new_at=START)
    ours("again.test", redelegated_at=START)
    bank = Category.objects.create(name="Banks", position=40)
    Membership.objects.create(category=bank, domain=ours("bank.test"))
    for kind, days in {"dns": 2, "smtp": None, "web": 14, "content": 14}.items():
        Interval.objects.create(category=bank, scan_type=kind, days=days)
    Domain.objects.create(name="by-hand.test")

    for day in ticks(0, END):
        clock.move_to(START + timedelta(days=day))
        if day == 10:
            report_text("reported.test verified.test", "test")
        if day == 15:
            Domain.objects.filter(name="verified.test").update(reported_at=None, due_at=timezone.now())
        if day == 20:
            Domain.objects.filter(name="gone.test").update(active=False)
        scanner.tick()

    seen = {key: [(at - START) / timedelta(days=1) for at in times] for key, times in probed.items()}
    assert all(len(days) == len(set(days)) for days in seen.values())
    # Where in its period a domain's turn falls is the scheduler's choice, so each check takes one scan as given.
    watched = {"new.test": (0, 30), "again.test": (0, 30), "reported.test": (10, 40), "verified.test": (10, 15)}
    for name in ("plain.test", "other.test", "gone.test", *watched):
        start, end = watched.get(name, (0, 0))
        last = 20 - STEP if name == "gone.test" else END
        for kind, period in {"dns": 7, "smtp": 7, "web": 7, "content": 28}.items():
            days = set(seen[name, kind])
            daily = promised(min(day for day in days if day > start), 1, start, end - STEP) if end else set()
            expected = [
                {0, start}
                | daily
                | promised(anchor, period, 0, start)
                | promised(anchor, period, max(end - STEP, 0), last)
                for anchor in (n * STEP for n in range(int(period / STEP)))
            ]
            assert days in expected, (name, kind, sorted(days))
        assert set(seen[name, "content"]) <= set(seen[name, "web"])
        assert set(seen[name, "standards"]) <= set(seen[name, "web"])
        assert len(seen[name, "standards"]) <= 4  # monthly, even while the domain is watched
    assert len([day for day in seen["new.test", "content"] if 0 < day < 30]) in (29, 30)
    assert DOWN_UNTIL in seen["plain.test", "dns"]
    before_downtime = [day for day in seen["bank.test", "dns"][1:] if day <= DOWN_FROM]
    assert {b - a for a, b in pairwise(before_downtime)} == {2}
    assert seen["bank.test", "web"] == seen["bank.test", "content"]
    assert seen["bank.test", "web"][2] - seen["bank.test", "web"][1] == 14
    assert ("bank.test", "smtp") not in seen
    assert not any(name == "by-hand.test" for name, _ in seen)


def test_work_is_spread_evenly_over_its_period():
    start = START.timestamp()
    days = Counter((next_slot(f"domain-{n}.test", start, 7) - start - 1) // DAY for n in range(14_000))
    assert sorted(days) == list(range(7))
    assert all(1800 < count < 2200 for count in days.values())


def test_a_shorter_interval_applies_to_domains_that_are_already_planned(scanner, clock, ours, probed):
    scanner.approve()
    ours("a.test")
    scanner.tick()
    Interval.objects.create(category=Category.objects.get(rule="others"), scan_type="dns", days=0.001)
    controls.request_replan()
    clock.shift(100)
    scanner.tick()
    assert (len(probed["a.test", "dns"]), len(probed["a.test", "web"])) == (2, 1)


def test_a_domain_from_before_the_standards_scan_gets_one_with_its_next_scan(scanner, clock, ours, probed):
    scanner.approve()
    last = dict.fromkeys(("dns", "smtp", "web", "content"), timezone.now().timestamp())
    ours("a.test", history=to_json(History(last)))
    Domain.objects.update(due_at=timezone.now() + timedelta(days=7))
    clock.shift(7 * DAY + 1)
    scanner.tick()
    assert len(probed["a.test", "standards"]) == len(probed["a.test", "web"]) == 1


def test_nothing_is_dispatched_without_approval_and_two_dispatchers_claim_once(scanner, ours, probed):
    ours("a.test")
    dispatch.hosts.heartbeat("", 1)
    assert dispatch.dispatch() == []
    assert not Job.objects.exists()
    scanner.approve()
    assert len(dispatch.dispatch()) == 1
    Domain.objects.update(due_at=timezone.now())
    assert dispatch.dispatch() == []
    assert Job.objects.count() == 1


def test_a_paused_scan_type_stays_due_and_an_opt_out_passes_its_turn(scanner, clock, ours, probed):
    scanner.approve()
    ours("a.test")
    ours("private.test")
    OptOut.objects.create(domain="private.test", asked_by="its holder", reason="asked")
    controls.pause("web", "test")
    scanner.tick()
    assert set(probed) == {("a.test", "dns"), ("a.test", "smtp"), ("a.test", "standards")}
    controls.resume("web", "test")
    scanner.tick()
    assert {key: len(times) for key, times in probed.items()} == {
        ("a.test", kind): 1 for kind in ("dns", "smtp", "web", "content", "standards")
    }
    assert scanner.record("private.test")["scans"]["dns"] == {"status": "opted_out"}


@pytest.fixture
def overloaded_after_a_good_scan(scanner, practice, ours, time_machine):
    time_machine.move_to(timezone.now(), tick=True)
    scanner.approve()
    ours("a.test")
    practice.add(PracticeDomain("a.test"))
    scanner.tick()
    practice.add(PracticeDomain("a.test", pages={"/": Reply(status=503)}))
    time_machine.shift(timedelta(days=7))
    scanner.tick()

    def later(hours):
        """The labels then, and whether the site was asked."""
        time_machine.shift(timedelta(hours=hours))
        practice.clear_logs()
        scanner.tick()
        record = scanner.record("a.test")
        return record["labels"]["web.status"], record["unconfirmed"], bool(practice.requests)

    return later


def test_a_label_worsens_only_after_tries_at_one_hour_and_at_six(overloaded_after_a_good_scan):
    later = overloaded_after_a_good_scan
    assert later(0.9) == ("ok", True, False)
    assert later(0.15) == ("ok", True, True)
    assert later(4.9) == ("ok", True, False)
    assert later(0.15) == ("error", False, True)
    assert later(7) == ("error", False, False)


def test_a_site_that_recovers_never_has_the_worse_label(overloaded_after_a_good_scan, practice):
    practice.add(PracticeDomain("a.test"))
    assert overloaded_after_a_good_scan(1.05) == ("ok", False, True)
    assert overloaded_after_a_good_scan(6) == ("ok", False, False)


def test_a_first_result_is_labelled_at_once(scanner, practice, ours):
    scanner.approve()
    ours("a.test")
    practice.add(PracticeDomain("a.test", pages={"/": Reply(status=503)}))
    scanner.tick()
    record = scanner.record("a.test")
    assert (record["labels"]["web.status"], record["unconfirmed"]) == ("error", True)
