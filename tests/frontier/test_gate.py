import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from django.db import connection

from core.clock import database_time
from frontier.gate import DatabaseGate
from frontier.models import AddressRate, AddressSlot, SiteTurn
from frontier.turns import Visit

pytestmark = pytest.mark.django_db


def claim(gate, delay=20, hold=60):
    return gate.claim(["a.test"], delay, hold)["a.test"]


def test_a_held_site_is_given_to_nobody_else():
    assert claim(DatabaseGate(0), delay=0).granted
    assert not claim(DatabaseGate(0), delay=0).granted


def test_the_rest_counts_from_the_end_of_the_last_request():
    gate = DatabaseGate(0)
    claim(gate)
    gate.release({"a.test": Visit(time.monotonic() - 5)})
    turn = claim(gate)
    assert not turn.granted
    assert 5 < turn.wait < 15.5
    assert claim(gate, delay=4).granted


def test_a_crawl_delay_binds_every_worker_and_survives_an_idle_visit():
    gate = DatabaseGate(0)
    claim(gate)
    gate.release({"a.test": Visit(time.monotonic() - 100, crawl_delay=50)})
    assert claim(gate, delay=1000).crawl_delay == 50
    gate.release({"a.test": Visit()})
    assert claim(gate).crawl_delay == 50
    gate.release({"a.test": Visit(time.monotonic(), crawl_delay=50)})
    assert claim(DatabaseGate(0), delay=0).wait > 40


def test_after_a_lost_holder_the_rest_counts_from_the_end_of_its_hold():
    claim(DatabaseGate(0), hold=-5)
    assert 5 < claim(DatabaseGate(0)).wait <= 15
    assert claim(DatabaseGate(0), delay=4).granted


def test_a_late_release_does_not_free_the_next_holder():
    late = DatabaseGate(0)
    claim(late, hold=-1)
    assert claim(DatabaseGate(0), delay=0).granted
    late.release({"a.test": Visit(time.monotonic() - 1)})
    assert not claim(DatabaseGate(0), delay=0).granted


def test_an_address_rate_holds_across_workers_and_the_narrowest_override_wins():
    AddressRate.objects.create(network="198.51.100.0/24", rate=0)
    AddressRate.objects.create(network="198.51.100.8/32", rate=0.01)
    wanted = {"192.0.2.1": 3, "198.51.100.7": 3, "198.51.100.8": 2}
    first, second = DatabaseGate(0.1).reserve(wanted), DatabaseGate(0.1).reserve(wanted)
    assert [round(b - a) for a, b in pairwise(first["192.0.2.1"] + second["192.0.2.1"])] == [10] * 5
    assert max(second["198.51.100.7"]) <= time.monotonic()
    assert round(first["198.51.100.8"][1] - first["198.51.100.8"][0]) == 100


@pytest.mark.django_db(transaction=True)
def test_racing_workers_never_overlap_or_shorten_the_rest():
    sites, visits = [f"{n}.test" for n in range(5)], []

    def work(seed):
        gate = DatabaseGate(0)
        for _ in range(40):
            turns = gate.claim(sites[seed:] + sites[:seed], 0.02, 30)
            mine = [site for site, turn in turns.items() if turn.granted]
            start = time.monotonic()
            time.sleep(0.003)
            end = time.monotonic()
            visits.extend((site, start, end) for site in mine)
            gate.release(dict.fromkeys(mine, Visit(end)))
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    gaps = [b[1] - a[2] for a, b in pairwise(sorted(visits)) if a[0] == b[0]]
    assert len(gaps) > 5
    assert min(gaps) >= 0.02


@pytest.mark.parametrize("column", ["held_until", "ended_at"])
def test_a_site_time_from_before_the_clock_was_set_back_counts_as_now(column):
    claim(DatabaseGate(0), hold=-100)
    SiteTurn.objects.update(**{column: database_time() + 8 * 86400})
    assert claim(DatabaseGate(0)).wait == pytest.approx(20)
    assert claim(DatabaseGate(0), delay=0).granted


def test_a_retry_after_of_a_day_is_kept():
    gate = DatabaseGate(0)
    gate.release({"a.test": Visit(time.monotonic() + 86400)})
    assert claim(gate).wait > 86000


def test_an_address_is_free_again_after_the_clock_was_set_back():
    AddressSlot.objects.create(address="192.0.2.1", free_at=database_time() + 8 * 86400)
    first, second = DatabaseGate(1).reserve({"192.0.2.1": 2})["192.0.2.1"]
    assert first < time.monotonic() + 0.1
    assert second == pytest.approx(first + 1)


def step_at(address, rate):
    first, second = DatabaseGate(rate).reserve({address: 2})[address]
    return round(second - first, 3)


@pytest.mark.parametrize("rate", [0, 20])
def test_an_address_slows_for_all_workers_once_three_of_its_sites_have_asked(rate):
    usual = step_at("192.0.2.1", rate)
    for site in ("a.test", "b.test", "a.test"):
        DatabaseGate(rate).report_throttling("192.0.2.1", [site], 0)
    assert step_at("192.0.2.1", rate) == usual
    DatabaseGate(rate).report_throttling("192.0.2.1", ["c.test"], 3600)
    assert 50 < DatabaseGate(rate).backlog(["192.0.2.1", "192.0.2.2"])["192.0.2.1"] <= 60
    assert (step_at("192.0.2.1", rate), step_at("192.0.2.2", rate)) == (0.5, usual)

    AddressSlot.objects.update(slow_until=database_time() + 100)
    DatabaseGate(rate).report_throttling("192.0.2.1", ["d.test", "e.test", "f.test"], 0)
    assert step_at("192.0.2.1", rate) == 1
    AddressSlot.objects.update(slow_until=database_time() - 1)
    assert step_at("192.0.2.1", rate) == usual
