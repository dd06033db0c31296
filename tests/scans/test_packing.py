"""Whatever is stored comes back to the letter, and a rescan stores little."""

import json
import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from core.bulk import to_json
from reports.export.sql_unpacking import unpacked
from scans import observations
from scans.models import Baseline, Observation
from scans.observations import NewObservation
from scans.packing import deltas, timings, unpack
from tests.retention import store
from tests.support.rescans import Rescan

DATES = [
    "Thu, 31 Dec 2026 18:07:49 GMT",
    "Sat, 01 Jan 2000 00:00:00 GMT",
    "Mon, 31 Dec 2026 18:07:49 GMT",  # on the wrong day
    "Thu, 19 Nov 1981 08:52:00 GMT",
    "Thu, 31 Feb 2026 18:07:49 GMT",
    "Thu, 31 Dec 2026 23:59:60 GMT",
    "Thu, 31 Dec 2026 :::::::: GMT",
    "thu, 31 dec 2026 18:07:49 GMT",
    "Thu, 31 Dec 2026 18:07:49 GMT, or so",
    "0",
]
NUMBERS = [0, 0.0, 0.001, 0.5, 10.0, 1e-7, 1e22, -1.5, 3600, 1798740469.4, 1798740497.1912258, 999999999999.999, None]
TEXTS = ["", ",", ",,", "\x00", "\x01t", "\x020-9", '"at":1.5,', "\\", "é😀", "%s", "long " * 50]


def odd_json(rng, depth=3):
    """Makes a value out of whatever resembles the marks, the separators and the timings."""
    choice = rng.randrange(5 if depth else 3)
    if choice == 0:
        return rng.choice(TEXTS)
    if choice == 1:
        return [rng.choice(["Date", "date", "EXPIRES", "Last-Modified"]), rng.choice(DATES)]
    if choice == 2:
        numbers = [*NUMBERS, round(rng.uniform(0, 2e9), 3), rng.random()]
        return {key: rng.choice(numbers) for key in rng.sample(["at", "seconds", "ttl", 'x"at', "size"], 3)}
    return [odd_json(rng, depth - 1) for _ in range(rng.randrange(5))]


def odd_history(rng, length):
    """Yields values, each made from the last by adding, dropping or moving a part."""
    parts = [odd_json(rng) for _ in range(12)]
    for _ in range(length):
        yield list(parts)
        taken = parts.pop(rng.randrange(len(parts)))
        parts.insert(rng.randrange(len(parts) + 1), rng.choice([taken, odd_json(rng)]))


def site_facts(name="a.test"):
    headers = [["Server", "nginx"], ["Date", ""], ["Content-Type", "text/html"], ["Content-Encoding", "gzip"]]
    tls = {"version": "TLSv1.3", "cipher": "TLS_AES_256_GCM_SHA384", "chain": ["a" * 64, "b" * 64], "names": [name]}
    request = {"address": "192.0.2.1", "at": 1, "status": 200, "headers": headers, "seconds": 1, "tls": tls}
    exchanges = [{"url": f"https://{name}/{number}"} | request for number in range(8)]
    exchanges[0] |= {"headers": [*headers, ["ETag", "1"]]}
    records = {"values": ["ns1.test", "ns2.test"], "ttl": 1, "signatures": ["NS 13 2 3600 20270331180653 a.test AAAA"]}
    return {"exchanges": exchanges, "records": records, "banner": ["mx.test ESMTP; today"]}


def keep(owner, at, data, kind="web"):
    rows = [NewObservation(owner.pk, at, kind, data)]
    observations.prepare_partitions(rows)
    observations.store_observations(rows)


def history():
    return dict(Observation.objects.all().with_json("collected_at"))


@settings(max_examples=200)
@given(st.integers())
def test_any_json_comes_back_from_any_baseline(seed):
    first, *_, last = map(to_json, odd_history(random.Random(seed), 5))
    baseline = timings.take_out(first)[0]
    outline, numbers = timings.take_out(last)
    delta = deltas.between(baseline, outline)
    assert unpack(delta, numbers, baseline) == last
    bare = deltas.emptied(baseline, deltas.filled(baseline) - deltas.copied(delta))
    assert unpack(delta, numbers, bare) == last
    assert set(bare.split(",")) <= {"", *outline.split(",")}


@pytest.mark.django_db
def test_what_is_read_is_what_was_stored_in_any_order_and_in_sql_too():
    rng = random.Random(19)
    start = timezone.now()
    stored = {}
    for number in range(4):
        owner = store.domain(f"d{number}.test")
        real = (Rescan(start + timedelta(weeks=week), rng).vary(site_facts()) for week in range(25))
        for data in odd_history(rng, 25) if number else real:
            at = start - timedelta(minutes=rng.randrange(15))  # so some replace others
            keep(owner, at, data)
            stored[owner.pk, at] = to_json(data)
    assert Observation.objects.count() > 2 * Baseline.objects.count() > 0
    for (pk, at), text in stored.items():
        assert observations.read_observations([(pk, at, "web")])[pk]["web"].data == text
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT domain_id, collected_at, {unpacked('o')} FROM scans_observation o")
            assert {(pk, at): text for pk, at, text in cursor.fetchall()} == stored


@pytest.mark.django_db
def test_rescans_of_a_real_server_store_a_fraction():
    rng = random.Random(1)
    owner = store.domain("a.test")
    for week in range(26):
        at = store.START + timedelta(weeks=week)
        keep(owner, at, Rescan(at, rng).vary(site_facts()))
    rows = sum(len(data) + len(numbers) for data, numbers in Observation.objects.values_list("data", "timings"))
    shared = sum(map(len, Baseline.objects.values_list("text", flat=True)))
    assert rows + shared < sum(map(len, history().values())) / 3


@pytest.mark.django_db
def test_a_lasting_change_gets_a_baseline_and_a_cookie_does_not():
    owner = store.domain("a.test")
    for week in range(6):
        keep(owner, store.START + timedelta(weeks=week), site_facts() | {"cookie": str(week) * 700})
    assert Baseline.objects.count() == 1
    for week in range(6, 12):
        keep(owner, store.START + timedelta(weeks=week), site_facts() | {"policy": "p" * 700})
    assert Baseline.objects.count() == 2
    assert Observation.objects.filter(data__contains="p" * 700).count() == 3


@pytest.mark.django_db
def test_an_observation_that_is_stored_again_unchanged_is_not_written():
    owner = store.domain("a.test")
    keep(owner, store.START, site_facts())
    with CaptureQueriesContext(connection) as queries:
        keep(owner, store.START, site_facts())
    assert {each["sql"].split()[0] for each in queries} == {"SELECT"}


@pytest.mark.django_db
@pytest.mark.parametrize("instead", [site_facts(), None])
def test_what_is_taken_out_of_an_observation_leaves_its_baseline(instead):
    owner = store.domain("a.test")
    keep(owner, store.START, site_facts() | {"path": "/private"})
    keep(owner, later := store.START + timedelta(hours=1), site_facts())
    keep(owner, store.START, instead)
    assert "private" not in Baseline.objects.get().text
    assert {at: json.loads(text) for at, text in history().items()} == {store.START: instead, later: site_facts()}
