"""Writes erasures, opt-outs and limits to the journal, so that `replay` can repeat them after a restore."""

import uuid
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_delete, post_save, pre_save
from django.utils import timezone

from core.journal import Journal, entry_name, time_of
from frontier.models import OptOut
from retention.models import Decision, Erasure
from scans.models import Limit

FOLDER = "decisions"
_RESTORED = "restored from the journal"


class Topic(msgspec.Struct, frozen=True, tag_field="kind"):
    """What a decision is about. The latest decision about a topic is the one that holds."""

    @property
    def key(self) -> str:
        return msgspec.json.encode(self).decode()


class OptOutTopic(Topic, frozen=True, tag="opt-out"):
    """An opt-out, without who asked and why: the journal outlasts its withdrawal."""

    domain: str
    network: str
    protocol: str

    def new_row(self, at: datetime) -> OptOut:
        reason = f"Made on {at:%Y-%m-%d}, after the backup that was restored."
        return OptOut(**msgspec.structs.asdict(self), asked_by=_RESTORED, reason=reason, created_at=at)


class LimitTopic(Topic, frozen=True, tag="limit"):
    data_class: str
    days: int
    starts_at: datetime

    def new_row(self, at: datetime) -> Limit:
        return Limit(**msgspec.structs.asdict(self), set_by=_RESTORED, set_at=at)


class ErasureTopic(Topic, frozen=True, tag="erasure"):
    domain: str
    started_at: datetime
    actor: str
    reason: str
    opted_out: bool


class Entry(msgspec.Struct, frozen=True):
    """The content of a file in the journal."""

    topic: OptOutTopic | LimitTopic | ErasureTopic
    in_force: bool


RowTopic = OptOutTopic | LimitTopic
MODELS: dict[type[RowTopic], type[Model]] = {OptOutTopic: OptOut, LimitTopic: Limit}


def topic_of(row: Model) -> RowTopic:
    kind = OptOutTopic if isinstance(row, OptOut) else LimitTopic
    return kind(*(getattr(row, field) for field in kind.__struct_fields__))


def erasure_topic(receipt: Erasure) -> ErasureTopic:
    return ErasureTopic(receipt.domain.name, receipt.started_at, receipt.actor, receipt.reason, receipt.opted_out)


def rows_of(topic: RowTopic) -> Any:
    return MODELS[type(topic)]._base_manager.filter(**msgspec.structs.asdict(topic))


def latest_about(topic: Topic) -> Decision | None:
    return Decision.objects.filter(topic=topic.key).order_by("name").last()


def record(topic: Topic, in_force: bool = True) -> None:
    """Notes a decision, unless it is the latest about its topic already. Its file follows the commit."""
    at = timezone.now()
    if latest := latest_about(topic):
        if latest.in_force == in_force:
            return
        at = max(at, time_of(latest.name) + timedelta(microseconds=1))
    decision = Decision.objects.create(name=entry_name(at, uuid.uuid4().hex), topic=topic.key, in_force=in_force)
    # If this fails, the next purge writes the file, or raises an alarm.
    transaction.on_commit(lambda: write_file(Journal(FOLDER), decision), robust=True)


def write_file(journal: Journal, decision: Decision) -> None:
    content = {"topic": msgspec.Raw(decision.topic), "in_force": decision.in_force}
    journal.write(decision.name, msgspec.json.encode(content) + b"\n")


def _before_save(sender: type[Model], instance: Any, **_: Any) -> None:
    instance.stored_before = sender._base_manager.filter(pk=instance.pk).first() if instance.pk else None


def _after_change(instance: Any, **_: Any) -> None:
    for row in filter(None, [getattr(instance, "stored_before", None), instance]):
        topic = topic_of(row)
        record(topic, in_force=rows_of(topic).exists())


def connect_signals() -> None:
    for model in MODELS.values():
        pre_save.connect(_before_save, sender=model)
        post_save.connect(_after_change, sender=model)
        post_delete.connect(_after_change, sender=model)
