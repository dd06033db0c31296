from datetime import UTC, date, datetime, timedelta

import pytest

from core.models import AuditEntry
from retention import policies
from retention.policies import InvalidLimit, set_limit
from scans.limits import announced_changes, cutoffs, limits_in_force
from scans.models import Limit
from tests.retention.store import START, ago

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.mark.parametrize(
    ("name", "days", "starts_on", "field"),
    [
        ("content", 0, None, "days"),
        ("content", -5, None, "days"),
        ("content", 10**9, date(2031, 1, 1), "days"),
        ("content", 30, None, "days"),
        ("content", 60, None, "starts_on"),
        ("content", 60, START.date(), "starts_on"),
        ("content", 10, date(2031, 1, 1), "starts_on"),
        ("pages", 10, None, "data_class"),
    ],
)
def test_refusals(name, days, starts_on, field):
    with pytest.raises(InvalidLimit) as refusal:
        set_limit(name, days, "officer", starts_on)
    assert refusal.value.field == field and not Limit.objects.exists()


def test_a_longer_limit_is_announced_and_covers_only_later_data(clock):
    set_limit("content", 60, "officer", date(2030, 2, 1))
    (change,) = announced_changes()
    start = datetime(2030, 2, 1, tzinfo=UTC)
    assert (change.data_class, change.current_days, change.days, change.starts_at) == ("content", 30, 60, start)
    assert limits_in_force()["content"] == 30
    clock.move_to(start + timedelta(days=45))
    assert announced_changes() == [] and limits_in_force()["content"] == 60
    assert cutoffs()["content"] == start
    assert not policies.withdraw_announcement("content", "officer")


def test_a_new_change_replaces_an_announced_one_and_each_is_in_the_trail():
    set_limit("content", 60, "ann", date(2030, 2, 1))
    set_limit("content", 7, "bob")
    assert announced_changes() == [] and cutoffs()["content"] == ago(days=7)
    assert list(AuditEntry.objects.order_by("pk").values_list("actor", "action")) == [
        ("ann", "limit announced"),
        ("bob", "limit withdrawn"),
        ("bob", "limit shortened"),
    ]
