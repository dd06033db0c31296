"""Wiping changes no row, whatever the pages hold and whoever writes meanwhile, and leaves nothing of deleted ones."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from retention import wipe


def change_rows(database, rows, dice, word, count):
    """Writes, replaces and deletes rows of every size, in the table and in `rows` alike."""
    with database:
        for _ in range(count):
            key = dice.randrange(3000)
            if dice.random() < 0.2:
                rows.pop(key, None)
                database.execute("DELETE FROM quotes WHERE id = ?", [key])
            else:
                rows[key] = word + dice.randbytes(dice.choice([dice.randrange(900)] * 30 + [9000]))
                database.execute("REPLACE INTO quotes VALUES (?, ?)", [key, rows[key]])


@pytest.mark.parametrize(("seed", "page_size"), [(1, 512), (2, 4096), (3, 4096), (4, 65536)])
def test_a_wipe_among_writes(tmp_path, seed, page_size):
    path, dice, rows = tmp_path / "file", random.Random(seed), {}

    def has_remains():
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return subprocess.run(["grep", "-qa", "deleted-word", path]).returncode == 0

    with closing(sqlite3.connect(path, timeout=60)) as database:
        database.executescript(f"""
            PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            PRAGMA secure_delete = ON; PRAGMA cache_size = -100000;
            CREATE TABLE quotes (id INTEGER PRIMARY KEY, text BLOB); CREATE INDEX by_text ON quotes (text);
        """)
        for word in [b"deleted-word", b"kept"] * 5:
            change_rows(database, rows, dice, word, 500)
        deleted = [key for key, text in rows.items() if text.startswith(b"deleted-word")]
        with database:
            database.executemany("DELETE FROM quotes WHERE id = ?", [[key] for key in deleted])
        rows = {key: text for key, text in rows.items() if key not in deleted}
        assert has_remains()

        with subprocess.Popen([sys.executable, "-I", wipe.__file__, path]) as wiper:
            for _ in range(60):
                change_rows(database, rows, dice, b"kept", 3)
                try:
                    wiper.wait(0.01)
                except subprocess.TimeoutExpired:
                    continue
        assert wiper.returncode == 0 and not has_remains()
    with closing(sqlite3.connect(path)) as fresh:
        assert fresh.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert dict(fresh.execute("SELECT * FROM quotes")) == rows
