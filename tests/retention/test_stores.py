"""Deleted means gone: from a bucket, and from SQLite's own files."""

import gzip
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
from django.db import connection, transaction

from classification.models import Profile
from retention import scrub
from retention.erasure import erase
from retention.purge import purge
from scans import warc
from scans.models import Capture
from tests.retention import store
from tests.retention.store import ago, marker

pytestmark = pytest.mark.usefixtures("clock")


@pytest.mark.django_db
def test_purge_and_erasure_in_a_bucket(bucket):
    owners = kept, gone = store.domain("kept.test"), store.domain("gone.test")
    store.scan(owners, ago(days=31))
    warc.write_file([store.page(gone, ago(days=40))])
    store.scan(owners, ago(days=1))
    warc.write_file([store.page(gone, ago(days=2))])
    assert purge("test").removed["content"]["WARC files"] == 2
    assert erase(gone, "test").error == ""
    ((key, content),) = bucket.items()
    assert key == f"store/{Capture.objects.get().file}"
    assert marker(gone).encode() not in gzip.decompress(content)
    assert marker(kept).encode() in store.pages_of(kept)[0]


def in_sqlites_files(text):
    # By another process: closing the file in this one would drop SQLite's locks.
    name = connection.settings_dict["NAME"]
    return subprocess.run(["grep", "-qs", text, name, f"{name}-wal"]).returncode == 0


def quote_many_pages():
    """Rows of uneven size in random order move between pages, which leaves copies that secure_delete misses."""
    dice = random.Random(1)
    with transaction.atomic():
        Profile.objects.bulk_create(
            Profile(
                domain_id=number,
                quotes={"web.title": "a-quoted-title" if number % 3 else "a recent one"},
                labels={"padding": "x" * dice.randrange(1500)},
                **dict.fromkeys(["scanned_at", "oldest_at", "quoted_at"], ago(days=31 if number % 3 else 1)),
            )
            for number in dice.sample(range(1, 3001), 3000)
        )


if connection.vendor == "sqlite":

    @pytest.mark.django_db(transaction=True)
    @pytest.mark.parametrize("rebuild_up_to", [scrub.REBUILD_UP_TO, 0], ids=["small", "large"])
    def test_nothing_is_left_in_sqlites_files_while_other_connections_are_open(monkeypatch, rebuild_up_to):
        monkeypatch.setattr(scrub, "REBUILD_UP_TO", rebuild_up_to)
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
            quote_many_pages()
            assert other.execute("SELECT count(*) FROM classification_profile").fetchall() == [(3000,)]
            assert in_sqlites_files("a-quoted-title")
            assert purge("test").compacted
            assert not in_sqlites_files("a-quoted-title")
            assert not purge("test").compacted

    @pytest.mark.django_db(transaction=True)
    def test_a_read_that_pins_the_log_is_reported_and_the_next_purge_finishes(monkeypatch):
        monkeypatch.setattr(scrub, "_WAIT", 0.001)
        gone = store.domain("gone.test")
        store.scan([gone], ago(days=1))
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
            other.execute("BEGIN")
            other.execute("SELECT * FROM scans_domain").fetchall()
            assert "write-ahead log" in erase(gone, "test").error
            assert in_sqlites_files(marker(gone))
            other.rollback()
            assert purge("test").error == ""
            assert not in_sqlites_files(marker(gone)) and not in_sqlites_files("holder@gone.test")
