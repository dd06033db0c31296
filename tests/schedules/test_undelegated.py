from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from demo.practice import PracticeDomain
from scans.models import Domain
from schedules.planning import History


@pytest.mark.same_on_postgresql
def test_a_new_name_that_is_not_in_the_dns_is_scanned_again_until_it_is(scanner, practice, clock, ours):
    scanner.approve()
    new, old = ours("new.test", new_at=timezone.now()), ours("old.test")
    scanner.tick()
    for minutes in (15, 30):
        new.refresh_from_db()
        assert new.due_at - timezone.now() == timedelta(minutes=minutes)
        if minutes == 30:
            practice.add(PracticeDomain("new.test"))
        clock.move_to(new.due_at)
        scanner.tick()
    assert new.profile.labels["dns.status"] == "ok" and new.profile.labels["web.status"] == "ok"
    assert not any(History.of(domain).undelegated for domain in Domain.objects.all())
    assert old.profile.labels["dns.status"] == "nxdomain"


def test_the_tries_back_off_and_end_and_a_scan_by_hand_uses_none():
    history, times = History(), [0]
    while times[-1] < float("inf"):
        history.note("dns", times[-1], failed=False, undelegated=True)
        history.note("dns", times[-1] + 60, failed=False, undelegated=True)
        times.append(history.next_look("dns"))
    assert [(later - earlier) / 60 for earlier, later in pairwise(times[:-1])] == [15, 30, 45, 60, 120, 240, 480]
