"""Dies after each write in turn, to a table or to a file, and looks at what the next purge makes of it."""

import itertools
import os
import shutil
from contextlib import contextmanager

import pytest
from django.db import connection, transaction

from classification.models import Profile
from core.models import AuditEntry
from retention import proof
from retention.erasure import erase
from retention.models import Erasure, Purge
from retention.purge import INTERRUPTED, purge
from scans import warc
from scans.models import Capture, Domain, Observation
from tests.retention import store
from tests.retention.store import ago, files_holding, marker

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


class Killed(BaseException):
    pass


@contextmanager
def dying_after(steps):
    left = itertools.count(steps - 1, -1)

    def step():
        if next(left) == 0:
            raise Killed

    def after_sql(execute, sql, *arguments):
        result = execute(sql, *arguments)
        writes = sql.startswith(("UPDATE", "DELETE")) and arguments[-1]["cursor"].rowcount > 0
        if (writes and '"removed" =' not in sql.partition(",")[0]) or sql.startswith(("INSERT", "DROP")):
            step()
        return result

    with pytest.MonkeyPatch.context() as patch, connection.execute_wrapper(after_sql):
        for name in ("remove", "rmdir", "replace", "fsync"):
            real = getattr(os, name)
            patch.setattr(os, name, lambda *arguments, real=real: (real(*arguments), step()))
        yield


def each_death(action, folder):
    """Yields after each death, and puts the store back as it was afterwards."""
    shutil.copytree(folder, copy := folder.with_name("copy"))
    for steps in itertools.count(1):
        with transaction.atomic():
            try:
                with dying_after(steps):
                    action()
            except Killed:
                transaction.set_rollback(False)  # a real process had no transaction around it
                if connection.vendor == "postgresql":  # and its locks would have ended with its connection
                    connection.cursor().execute("SELECT pg_advisory_unlock_all()")
                yield
            else:
                assert steps > 12
                return
            transaction.set_rollback(True)
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)


def test_a_purge_killed_at_any_step(content_store):
    old, fresh = store.domain("old.test"), store.domain("fresh.test")
    store.scan([old], ago(days=400))
    store.scan([fresh], ago(days=40))
    store.scan([fresh], ago(days=1))
    for _ in each_death(lambda: purge("test"), content_store):
        store.assert_index_is_sound()
        assert purge("test").error == ""
        assert (Observation.objects.count(), Capture.objects.count(), Profile.objects.get().pk) == (9, 1, fresh.pk)
        assert len(list((content_store / "warc").rglob("*"))) == 3  # a day, an hour and a file
        assert {each.error for each in Purge.objects.filter(finished_at=None)} <= {INTERRUPTED}
        assert AuditEntry.objects.count() == Purge.objects.count()
    assert proof.proof().ok


def test_an_erasure_killed_at_any_step(content_store, monkeypatch):
    owners = first, gone, last = [store.domain(name) for name in ("first.test", "gone.test", "last.test")]
    store.scan(owners, ago(days=2))
    warc.write_file([store.page(owner, ago(days=1)) for owner in owners])
    pages = store.pages_of(first), store.pages_of(last)
    for _ in each_death(lambda: erase(gone, "test", opt_out=True), content_store):
        assert (store.pages_of(first), store.pages_of(last)) == pages
        if not Erasure.objects.exists():  # it died before it had begun
            assert Observation.objects.count() == 15 and store.pages_of(gone)
            continue
        assert purge("test").error == ""
        assert Erasure.objects.get().finished_at and Domain.objects.get(pk=gone.pk).contact == ""
        assert files_holding(marker(gone), content_store) == [] and not list(content_store.rglob("*.part"))
        assert (Observation.objects.count(), Capture.objects.count(), Profile.objects.count()) == (10, 2, 2)
        assert (store.pages_of(first), store.pages_of(last)) == pages
