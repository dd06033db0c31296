"""The promise, against an account of each item's deadline that shares no code with the product."""

import random
from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from classification import profiles
from classification.models import Profile
from core.models import Alarm
from retention import policies, proof
from retention.purge import purge
from retention.warc_editing import records
from scans import warc
from scans.limits import cutoffs
from scans.models import Capture, Observation
from tests.retention import store
from tests.retention.store import KINDS, START

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
# Day, class, new limit, and days of notice for a longer one.
CHANGES = [
    (45, "content", 10, None),
    (70, "content", 40, 7),
    (120, "smtp", 1, None),
    (130, "smtp", 100, 3),
    (200, "content", 1, None),
    (206, "content", 30, 1),
    (250, "web", 200, None),
    (300, "web", 365, 14),
    (330, "dns", 500, 5),
]
OUTAGES = [(33, 37), (150, 195), (362, 381)]
HOURLY_FROM = (121, 202)  # for six hours, under the limits of one day


class Account:
    def __init__(self):
        self.limits = {"dns": 365, "smtp": 365, "web": 365, "content": 30}
        self.coming = {}
        self.days = {}  # by (class, time of collection): the limit that binds it

    def start_announced(self, now):
        for name, (start, days) in list(self.coming.items()):
            if start <= now:
                self.limits[name] = days
                del self.coming[name]

    def collect(self, at):
        self.start_announced(at)
        self.days |= {(name, at): days for name, days in self.limits.items()}

    def change(self, name, days, notice):
        now = timezone.now()
        self.start_announced(now)
        starts_on = now.date() + notice * DAY if notice else None
        policies.set_limit(name, days, "officer", starts_on)
        if starts_on:
            self.coming[name] = datetime.combine(starts_on, time(), UTC), days
        else:
            self.limits[name] = days
            self.days |= {key: min(old, days) for key, old in self.days.items() if key[0] == name}

    def deadline(self, name, at):
        return at + self.days[name, at] * DAY

    def earliest(self, name, at):
        return self.deadline(name, at) - min(1 if name == "content" else 8, self.days[name, at] / 4) * DAY


def stored(folder):
    """By place: the class and time of each item."""
    dates = [each.fields["WARC-Date"] for path in folder.rglob("*.gz") for each in records(path.read_bytes())]
    found = {
        "observations": set(Observation.objects.values_list("data_class", "collected_at")),
        "index": {("content", at) for at in Capture.objects.values_list("collected_at", flat=True)},
        "files": {("content", datetime.fromisoformat(date)) for date in dates},
        "titles": set(),
        "labels": set(),
    }
    for at, labels, quotes in Profile.objects.values_list("scanned_at", "labels", "quotes"):
        found["labels"] |= {("web", at)} if labels else set()
        found["titles"] |= {("content", at)} if quotes else set()
    return found


def served():
    found = set(Observation.objects.unexpired(cutoffs()).values_list("data_class", "collected_at"))
    for current in profiles.load(Profile.objects.values_list("pk", flat=True)).values():
        found |= {("web", current.scanned_at)} if "web.status" in current.labels else set()
        found |= {("content", current.scanned_at)} if "web.title" in current.labels else set()
    return found


def moments():
    """Uneven steps, which meet every hour of the day and every day of the week."""
    dice, moment, found = random.Random(4), START, []
    while moment < START + 400 * DAY:
        moment += timedelta(minutes=dice.randrange(600, 15000))
        found.append(moment)
    found += [START + day * DAY + hours * HOUR for day in HOURLY_FROM for hours in range(6)]
    return sorted({*found, *(START + day * DAY for day, *_ in CHANGES)})


@pytest.mark.django_db(transaction=True)
def test_400_days_with_outages_and_policy_changes(clock, content_store):
    account, changes, dice, before = Account(), list(CHANGES), random.Random(5), START
    gone, alarms = set(), set()
    for number, now in enumerate(moments()):
        clock.move_to(now)
        down = any(START + first * DAY < now < START + last * DAY for first, last in OUTAGES)
        if not down:
            at = (before + (now - before) * dice.random()).replace(microsecond=0)
            owner = store.domain(f"d{number}.test")
            account.collect(at)
            store.observe([owner], at, KINDS)
            store.label(owner, at, "a title")
            warc.index(warc.write_file([store.page(owner, at)]))
        before = now
        while changes and START + changes[0][0] * DAY <= now:
            account.change(*changes.pop(0)[1:])

        assert not [item for item in served() if account.deadline(*item) < now], now
        if down:
            proof.check()
            alarms |= set(Alarm.objects.filter(cleared_at=None).values_list("key", flat=True))
            continue
        assert purge("test").error == ""
        assert not Alarm.objects.filter(cleared_at=None).exists(), now

        needed = {item for item in account.days if account.earliest(*item) > now}
        assert needed <= served(), now
        for place, items in stored(content_store).items():
            # So nothing passes its limit before the next purge, even if one is missed.
            assert not [item for item in items if account.deadline(*item) < now + 2 * proof.EVERY], (place, now)
            classes = {"observations": KINDS, "labels": ["web"]}.get(place, ["content"])
            assert {item for item in needed if item[0] in classes} <= items, (place, now)
            gone |= {(place, name) for name, at in account.days if name in classes and (name, at) not in items}

    assert len(gone) == 8, "something of each class and in each place has expired"
    assert alarms == {proof.LATE, proof.OVER}
    assert all(any(day.rglob("*.gz")) for day in sorted((content_store / "warc").iterdir())[1:])
