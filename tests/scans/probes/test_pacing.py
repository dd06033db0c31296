import time

import pytest

from scans.probes.pacing import AddressPacer
from tests.support.probes import MemoryGate

FIRST, SECOND = "192.0.2.1", "192.0.2.2"


def test_each_request_gets_its_own_turn_also_across_pacers():
    gate = MemoryGate(address_rate=0.1)
    one, other, two = AddressPacer(gate).book([FIRST, SECOND, FIRST])
    (three,) = AddressPacer(gate).book([FIRST])
    assert [each.address for each in (one, other, two)] == [FIRST, SECOND, FIRST]
    assert [two.starts_at - one.starts_at, three.starts_at - two.starts_at] == pytest.approx([10, 10])
    assert other.seconds_left <= 0


def test_wait_returns_no_sooner_than_the_turn():
    _, second = AddressPacer(MemoryGate(address_rate=20)).book([FIRST, FIRST])
    second.wait()
    assert time.monotonic() >= second.starts_at


def test_the_allowance_follows_the_rate_and_is_nothing_while_turns_lie_ahead():
    quick, slow = AddressPacer(MemoryGate(address_rate=41)), AddressPacer(MemoryGate(address_rate=0.01))
    for pacer in (quick, slow):
        pacer.book([FIRST] * pacer.allowance(FIRST))
    assert (quick.allowance(FIRST), slow.allowance(FIRST), slow.allowance(SECOND)) == (20, 0, 2)


def test_low_priority_waits_for_the_turns_of_other_workers():
    gate = MemoryGate(address_rate=0.01)
    AddressPacer(gate).book([FIRST])
    pacer = AddressPacer(gate)
    assert pacer.find_busy([FIRST, SECOND]) == {FIRST}
    assert pacer.opens_at(FIRST) < time.monotonic() < gate.free_at[FIRST] <= pacer.opens_at(FIRST, low_priority=True)


def test_a_saved_booking_goes_by_the_wall_clock(time_machine):
    _, booking = AddressPacer(MemoryGate(address_rate=0.01)).book([FIRST, FIRST])
    saved = booking.save()
    time_machine.move_to(saved.unix_time - 30)
    assert saved.restore().address == FIRST
    assert 20 < saved.restore().seconds_left < 31
