"""A restored backup undoes no erasure, opt-out or limit, and sends nothing again."""

import shutil
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from django.test import TestCase
from django.utils import timezone

from abuse import digests, handover, notices, outbox, verdicts
from abuse.models import Case, Disclosure, Notice, Recipient, Registrar
from core.audit import audit
from core.models import Alarm, AuditEntry
from core.progress import Progress
from frontier.models import OptOut
from pipeline import preflight
from retention import proof
from retention.erasure import erase
from retention.models import Erasure
from retention.policies import set_limit
from retention.purge import purge
from scans.limits import limits_in_force
from scans.models import Domain, Observation
from tests.retention import store
from tests.retention.store import ago, files_holding, marker

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("content_store")]


def committing():
    return TestCase.captureOnCommitCallbacks(execute=True)


@contextmanager
def undone_by_a_restore():
    with transaction.atomic():
        with committing():
            yield
        transaction.set_rollback(True)


def opt_out(**fields):
    return OptOut.objects.create(asked_by="Jo Holder", reason="Asked by mail.", **fields)


def test_a_purge_repeats_what_was_decided_after_the_backup(content_store, journal, tmp_path):
    owners = gone, kept = store.domain("gone.test"), store.domain("kept.test")
    store.scan(owners, ago(days=1))
    with committing():
        withdrawn, edited = opt_out(domain="withdrawn.test"), opt_out(domain="typo.test")
    shutil.copytree(content_store, tmp_path / "backup")
    with undone_by_a_restore():
        asked_at = erase(gone, "officer", opt_out=True, reason="ticket 7").started_at
        opt_out(network="192.0.2.0/24", protocol="smtp")
        opt_out(domain="brief.test").delete()
        withdrawn.delete()
        edited.domain = "meant.test"
        edited.save()
        set_limit("dns", 100, "officer")
    shutil.copytree(tmp_path / "backup", content_store, dirs_exist_ok=True)
    assert files_holding(marker(gone), content_store) and not Erasure.objects.exists()

    assert [purge("test").error for _ in range(2)] == ["", ""]

    receipt = Erasure.objects.get()
    assert (receipt.actor, receipt.reason, receipt.started_at) == ("officer", "ticket 7", asked_at)
    assert receipt.finished_at and not files_holding(marker(gone), content_store)
    assert set(Observation.objects.values_list("domain", flat=True)) == {kept.pk}
    assert Domain.objects.get(pk=gone.pk).contact == "" and limits_in_force()["dns"] == 100
    assert set(map(str, OptOut.objects.all())) == {
        "gone.test (everything)",
        "meant.test (everything)",
        "192.0.2.0/24 (smtp)",
    }
    assert not files_holding("Jo Holder", journal)


def test_a_scan_by_hand_first_repeats_later_opt_outs():
    purge("test")
    with undone_by_a_restore():
        opt_out(domain="quiet.test")
    preflight.catch_up(Progress())
    assert OptOut.objects.get().domain == "quiet.test"


def test_a_purge_writes_what_the_journal_lacks(journal):
    OptOut.objects.bulk_create([OptOut(domain="earlier.test")])
    now = timezone.now()
    Erasure.objects.create(domain=store.domain("gone.test"), tried_at=now, finished_at=now, swept=True)
    audit("officer", "erasure", "erasure 1: gone.test")
    for _ in range(2):
        with committing():
            purge("test")
        assert len(files_holding("earlier.test", journal)) == len(files_holding("gone.test", journal)) == 1
        shutil.rmtree(journal)
    assert AuditEntry.objects.get(action="erasure").detail == "erasure 1: (erased)"


def test_a_damaged_file_is_reported_and_the_others_are_applied(journal):
    with undone_by_a_restore():
        opt_out(domain="quiet.test")
    (journal / "decisions" / "20200101T000000.000000Z-0").write_text("{")
    assert "is damaged" in purge("test").error and not proof.proof().ok
    assert OptOut.objects.get().domain == "quiet.test"


@pytest.fixture
def confirm(scan_site):
    def confirm(name):
        scan_site(name)
        return verdicts.decide_domains([name], "confirmed", "analyst")[0]

    return confirm


def test_what_went_out_after_the_backup_is_not_sent_again(confirm, mail_server, start_receiver):
    receiver = start_receiver()
    team = Recipient.objects.create(name="CSIRT", format="webhook", url=receiver.url, secret="s", ground="Law")
    registrar = Registrar.objects.create(name="Registrar One", address="abuse@one.test")
    case = confirm("queued.test")
    notices.queue(case, "analyst")
    handover.queue(case, team, "Law", "analyst")

    def send(*names):
        for name in names:
            notices.queue(confirm(name), "analyst")
        digests.queue(registrar, "analyst")
        outbox.send_notices()
        handover.send_handovers()

    with undone_by_a_restore():
        send("found-again.test")
    assert (len(mail_server.received), len(receiver.requests)) == (3, 1)
    send("found-again.test", "new.test")
    assert mail_server.recipients[3:] == [["holder@new.test"], ["abuse@one.test"]] and len(receiver.requests) == 1
    digest = mail_server.received[-1].get_content()
    assert "new[.]test" in digest and "queued" not in digest and "found-again" not in digest
    assert {each.state for model in (Notice, Disclosure) for each in model.objects.all()} == {"sent"}


def test_a_refused_notice_is_sent_after_a_restore(confirm, mail_server):
    notices.queue(confirm("a.test"), "analyst")
    with undone_by_a_restore():
        mail_server.refusal = "450 Later"
        outbox.send_notices()
    mail_server.refusal = None
    outbox.send_notices()
    assert len(mail_server.received) == 1


def test_notices_wait_for_a_journal_that_cannot_be_written(confirm, mail_server, journal):
    notices.queue(confirm("a.test"), "analyst")
    journal.parent.mkdir(exist_ok=True)
    journal.touch()
    outbox.send_notices()
    assert not mail_server.received and "journal" in Alarm.objects.get(key="desk mail").message
    journal.unlink()
    outbox.send_notices()
    assert len(mail_server.received) == 1


def test_marks_of_notices_are_erased_and_expire(confirm, mail_server, journal, time_machine):
    for name in ("a.test", "b.test"):
        notices.queue(confirm(name), "analyst")
    outbox.send_notices()
    erase(Case.objects.first().domain, "officer")
    assert len(list((journal / "sent").iterdir())) == 1
    time_machine.move_to(timezone.now() + timedelta(days=365))
    purge("test")
    assert not list((journal / "sent").iterdir())
