"""Brings the database and the journal into line. After a restore, that repeats what was decided since the backup."""

import msgspec
from django.db import transaction

from core.audit import audit
from core.journal import Journal, JournalError, time_of
from core.locks import exclusively
from retention import decisions, erasure
from retention.decisions import Entry, ErasureTopic, RowTopic
from retention.holding import Subject
from retention.mentions import remove_from_audit_trail
from retention.models import Decision, Erasure
from scans.models import Domain


def is_needed() -> bool:
    """Does the journal hold decisions that the database lacks? Raises JournalError."""
    return bool(Journal(decisions.FOLDER).names() - set(Decision.objects.values_list("name", flat=True)))


def replay(actor: str) -> None:
    """Applies the decisions that only the journal has, and writes those that it lacks. Raises JournalError.

    Erasures get their receipts here, and the purge carries them out.
    """
    journal = Journal(decisions.FOLDER)
    with exclusively("journal"):
        files = journal.names()  # before the rows, or a decision that is being made would look lost
        known = set(Decision.objects.values_list("name", flat=True))
        entries, damaged = {}, []
        for name in sorted(files - known):
            try:
                entries[name] = msgspec.json.decode(journal.read(name), type=Entry)
            except msgspec.DecodeError:
                damaged.append(name)
        if entries:
            _apply(entries, actor)
        _record_unknown_rows()
        for name in known - files:
            decisions.write_file(journal, Decision.objects.get(name=name))
    if damaged:
        raise JournalError(0, f"the journal's file {decisions.FOLDER}/{damaged[0]} is damaged")


@transaction.atomic
def _apply(entries: dict[str, Entry], actor: str) -> None:
    Decision.objects.bulk_create(
        Decision(name=name, topic=entry.topic.key, in_force=entry.in_force) for name, entry in entries.items()
    )
    for topic in dict.fromkeys(entry.topic for entry in entries.values()):
        if isinstance(topic, ErasureTopic):
            _repeat_erasure(topic)
        else:
            _restore_row(topic)
    audit(actor, "journal replayed", f"Erasures, opt-outs and limits from after the backup: {len(entries):,}")


def _repeat_erasure(topic: ErasureTopic) -> None:
    domain, _ = Domain.objects.get_or_create(name=topic.domain)
    details = {"actor": topic.actor, "reason": topic.reason, "opted_out": topic.opted_out}
    if not Erasure.objects.filter(domain=domain, started_at=topic.started_at).exists():
        Erasure.objects.create(domain=domain, started_at=topic.started_at, pending=erasure.all_steps(), **details)


def _restore_row(topic: RowTopic) -> None:
    latest = decisions.latest_about(topic)
    assert latest
    rows = decisions.rows_of(topic)
    if not latest.in_force:
        rows.delete()
    elif not rows.exists():
        topic.new_row(time_of(latest.name)).save()


def _record_unknown_rows() -> None:
    """Records the rows that are older than the journal, or that were written in bulk."""
    in_force = dict(Decision.objects.order_by("name").values_list("topic", "in_force"))
    for model in decisions.MODELS.values():
        for topic in map(decisions.topic_of, model._base_manager.order_by("pk")):
            if not in_force.get(topic.key):
                decisions.record(topic, in_force=decisions.rows_of(topic).exists())
    for receipt in Erasure.objects.select_related("domain"):
        if (erased := decisions.erasure_topic(receipt)).key not in in_force:
            remove_from_audit_trail(Subject(receipt.domain))  # an earlier release left the name there
            decisions.record(erased)
