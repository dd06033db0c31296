"""The marker test on an SQLite file that is too large to rebuild. With `-s` it prints how long a writer waited."""

import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from retention.scrub import REBUILD_UP_TO
from tests.support.installation import Installation

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

DOMAINS = 42_000


def fill(database):
    """Stores 13 kB for each domain, in rows of uneven size and in random order, so that they move between pages."""
    dice = random.Random(1)
    with database:
        names = [[number, f"domain-{number}.test"] for number in range(2, DOMAINS)]
        columns = [
            row[1] for row in database.execute("PRAGMA table_info(scans_domain)") if row[1] not in ("id", "name")
        ]
        others = ", ".join(f'"{column}"' for column in columns)
        database.executemany(
            f"INSERT INTO scans_domain (id, name, {others}) SELECT ?, ?, {others} FROM scans_domain WHERE id = 1", names
        )
    now = int(time.time())
    keys = list(range(1, DOMAINS * 10))
    for start in range(0, len(keys), 6000):
        with database:
            for key in dice.sample(chunk := keys[start : start + 6000], len(chunk)):
                domain, days, word = dice.randrange(2, DOMAINS), 1, "recent"
                if key % 20 == 0:
                    days, word = 400, "expired-marker"
                elif key % 200 == 1:
                    domain, word = 1, "erased-marker"
                database.execute(
                    "INSERT INTO scans_observation (rowid, domain_id, collected_at, kind, data_class, failure, data) "
                    "VALUES (?, ?, datetime(?, 'unixepoch'), 'dns', 'dns', '', ?)",
                    [
                        key,
                        domain,
                        now - days * 86400 - key,
                        f'{{"txt": "{word} {"x" * dice.randrange(1800)}"}}',
                    ],
                )
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def waits_of_a_writer(database, process):
    waits = []
    while process.poll() is None:
        started = time.monotonic()
        with database:
            database.execute("UPDATE scans_domain SET status = ? WHERE id = 2", [len(waits)])
        waits.append(time.monotonic() - started)
        time.sleep(0.05)
    assert process.returncode == 0, process.err.read_text()
    return waits


def test_markers_are_gone_from_a_large_file_with_no_extra_command(tmp_path):
    with closing(Installation(tmp_path)) as embedded:
        del embedded.env["ZONEWATCH_DATABASE_URL"]
        embedded.run("import", "-", "--zone", "test", input="gone.test\n")
        path = embedded.home / "zonewatch.sqlite3"

        def is_on_disk(marker):
            return subprocess.run(["grep", "-qsaF", marker, path, f"{path}-wal"]).returncode == 0

        try:
            with closing(sqlite3.connect(path, timeout=60)) as database:
                database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF")
                fill(database)
                subprocess.run(["sync", path], check=True)  # or the first checkpoint would wait for all of it
                for marker, command in [("expired-marker", ["purge"]), ("erased-marker", ["erase", "gone.test"])]:
                    assert is_on_disk(marker)
                    started = time.monotonic()
                    waits = waits_of_a_writer(database, embedded.start(*command))
                    took, size = time.monotonic() - started, path.stat().st_size
                    print(
                        f"{command[0]}: {size:,} bytes, {took:.1f} s, longest of {len(waits)} waits {max(waits):.2f} s"
                    )
                    assert size > REBUILD_UP_TO and not is_on_disk(marker)
                assert database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        finally:
            path.unlink()
