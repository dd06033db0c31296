"""Takes an erased domain's holder out of what analysts have typed: hunts, standing rules and their audit entries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import msgspec
from django.db import transaction
from django.db.models import Q

from abuse.hunting import hunts, index, rules
from abuse.hunting.conditions import Conditions
from abuse.models import Hunt, HuntMatch, StandingRule
from core.models import AuditEntry
from retention.holding import Subject
from retention.mentions import ERASED
from retention.rows import delete_slice, until_done
from scans import holder_search
from scans.importers import holder_values
from scans.models import Domain

_SEARCHES = Q(action__in=(hunts.STARTED, index.LOOKED_UP)) | Q(action__startswith="standing rule")
_MIN_DIGITS = 8  # a shorter number in a text could be anything


class Detail:
    """A value that identifies the holder."""

    def __init__(self, field: str, value: str) -> None:
        self.field = field
        self.value = value

    def _key(self, text: str) -> str:
        if self.field == "holder_phone":
            with suppress(ValueError):
                return holder_values.phone_number(text.strip()).removeprefix("+")
        return " ".join(text.lower().split())

    @cached_property
    def _in_text(self) -> re.Pattern[str] | None:
        """Finds an address or a phone number. A name or an ID in a text may well mean something else."""
        key = self._key(self.value)
        if self.field == "holder_phone" and len(key) >= _MIN_DIGITS:
            return re.compile(rf"(?<!\d)(\+|00)?{'[ .()/-]{0,2}'.join(key)}(?!\d)")
        if "@" in key:
            return re.compile(rf"(?<![\w.+-]){re.escape(key)}(?!\.?[\w-])", re.IGNORECASE)
        return None

    def removed_from_text(self, text: str) -> str:
        return self._in_text.sub(ERASED, text) if self._in_text else text

    def removed_from(self, conditions: Conditions) -> Conditions:
        registry = dict(conditions.registry)
        if self.field in registry and self._key(registry[self.field]) == self._key(self.value):
            del registry[self.field]
        return msgspec.structs.replace(
            conditions,
            text=self.removed_from_text(conditions.text),
            yara=self.removed_from_text(conditions.yara),
            indicators=tuple(each for each in conditions.indicators if self.removed_from_text(each) == each),
            registry=registry,
        )

    def is_in(self, stored: str) -> bool:
        conditions = Conditions.decode(stored)
        return self.removed_from(conditions) != conditions

    def has_other_domains(self, subject: Subject) -> bool:
        ids = holder_search.ids_with(self.field, [holder_search.key_of(self.field, self.value)])
        return ids.exclude(pk__in=subject.ids).exists()


def _details(subject: Subject) -> Iterator[Detail]:
    for field in holder_search.IDENTIFYING:
        path = field if field == "contact" else f"registration__{field}"
        values = Domain.objects.filter(pk__in=subject.ids).values_list(path, flat=True)
        yield from (Detail(field, value) for value in set(values) if value)


def delete_hunts(ids: list[int]) -> int:
    sum(until_done(lambda: delete_slice(HuntMatch.objects.filter(hunt__in=ids))))  # one hunt may have millions
    return delete_slice(Hunt.objects.filter(pk__in=ids))


@transaction.atomic
def _remove_from_rules(detail: Detail) -> int:
    found = [rule for rule in StandingRule.objects.select_for_update() if detail.is_in(rule.conditions)]
    for rule in found:
        rules.cut_back(rule, detail.removed_from(Conditions.decode(rule.conditions)))
    return len(found)


def _remove_from_audit_trail(detail: Detail) -> int:
    count = 0
    for pk, text in list(AuditEntry.objects.filter(_SEARCHES).exclude(detail="").values_list("pk", "detail")):
        if (edited := detail.removed_from_text(text)) != text:
            count += AuditEntry.objects.filter(pk=pk).update(detail=edited)
    return count


def remove_from_searches(subject: Subject) -> int:
    """Counts the hunts, rules and entries that it changed. Call it while the holder's data is still there.

    A rule keeps a value that another domain has too, or erasing one of a campaign's names would end the rule.
    """
    count = 0
    for detail in _details(subject):
        count += delete_hunts([pk for pk, text in Hunt.objects.values_list("pk", "conditions") if detail.is_in(text)])
        if not detail.has_other_domains(subject):
            count += _remove_from_rules(detail)
        count += _remove_from_audit_trail(detail)
    return count
