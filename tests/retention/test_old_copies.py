"""The purge, erasure and proof know what `move` has left."""

import io
import os
from datetime import timedelta

import pytest
from django.core.management import call_command

from retention import proof
from retention.erasure import erase
from retention.holdings.old_copies import KEEP, note_old_copy
from retention.models import Erasure, OldCopy
from retention.purge import purge
from tests.retention import store

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]

LATER = KEEP + timedelta(minutes=1)


@pytest.fixture
def old(tmp_path, settings):
    home = tmp_path / "old"
    (home / "content/warc/2030-01-07/09").mkdir(parents=True)
    for name in ("zonewatch.sqlite3", "content/warc/2030-01-07/09/a.warc.gz", "content/notes.txt"):
        (home / name).write_text("data")
    old_store = settings.STORAGES["default"] | {"OPTIONS": {"location": str(home / "content")}}
    note_old_copy(home / "zonewatch.sqlite3", old_store)
    return home


def files_in(home):
    return sorted(path.name for path in home.rglob("*") if path.is_file())


def test_the_proof_shows_it_until_the_purge_removes_it(old, clock):
    purge("test")
    places = {part.name: part for each in proof.proof().classes for part in each.holdings}
    assert places["copies left by a move"].oldest and len(files_in(old)) == 3
    clock.shift(LATER)
    assert purge("test").removed == {"content": {"copies left by a move": 1}}
    assert files_in(old) == ["notes.txt"]


def test_an_erasure_removes_it_at_once(old):
    assert erase(store.domain("gone.test"), "test").finished_at and files_in(old) == ["notes.txt"]


def test_one_that_is_in_use_again_is_kept_and_reported(old, clock):
    os.utime(old / "zonewatch.sqlite3", (1, 1))
    receipt = erase(store.domain("gone.test"), "test")
    assert not receipt.finished_at and "has been used since" in receipt.warning and len(files_in(old)) == 3
    clock.shift(LATER)
    assert "has been used since" in proof.proof().problems[proof.UNSEEN]
    (old / "zonewatch.sqlite3").unlink()
    purge("test")
    assert Erasure.objects.get().finished_at and proof.proof().ok and files_in(old) == ["notes.txt"]


def test_the_store_that_is_in_use_is_never_emptied(old, clock, settings):
    settings.STORAGES = settings.STORAGES | {"default": OldCopy.objects.get().content_store}
    clock.shift(LATER)
    assert "the old one is in use" in purge("test").warning and "a.warc.gz" in files_in(old)


def test_one_on_another_machine_is_reported_until_it_is_forgotten(old, clock):
    OldCopy.objects.update(host="elsewhere", database=str(old / "other.sqlite3"))
    clock.shift(LATER)
    assert "out of reach" in purge("test").warning and not proof.proof().ok
    call_command("purge", "--forget-old-copy", stdout=io.StringIO())
    assert proof.proof().ok
