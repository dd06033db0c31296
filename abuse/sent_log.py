"""Keeps a restored database from sending again what went out after its backup.

Before anything is sent, an empty file goes into the journal. Its name holds the time, and hashes of the domain and
of who is told what. Keys and times of cases are left out of those, since a restored database finds the cases anew.
"""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from abuse.models import Disclosure, Notice, RegistryRequest, SentMark
from abuse.notices import ONE_INCIDENT
from core.journal import Journal, entry_name, time_of

FOLDER = "sent"
SENT_BEFORE_RESTORE = "It went out before the database was restored, and was not sent again."

Message = Notice | Disclosure | RegistryRequest


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _fingerprint(message: Message) -> str:
    if isinstance(message, Notice) and message.campaign:  # it is about several domains
        return f"{digest(message.to)}-{digest(f'{message.campaign.topic} {message.party} {message.registrar}')}"
    assert message.domain
    if isinstance(message, RegistryRequest):  # people approve each one, so only the very same request is a repeat
        return f"{digest(message.domain.name)}-{digest(str(message.uuid))}"
    problem = message.fault.code if message.fault else message.case.abuse if message.case else ""
    return f"{digest(message.domain.name)}-{digest(f'{message.to} {problem}')}"


class SentLog:
    """The journal, as one round of sending sees it. Each method raises JournalError."""

    @cached_property
    def _journal(self) -> Journal:
        return Journal(FOLDER)

    @cached_property
    def _lost(self) -> dict[str, list[str]]:
        """Lists, by fingerprint, the files that the database does not know."""
        lost: dict[str, list[str]] = {}
        files = self._journal.names()  # before the rows, which are written first
        for name in sorted(files - set(SentMark.objects.values_list("name", flat=True))):
            lost.setdefault(name.partition("-")[2], []).append(name)
        return lost

    def sent_before_restore(self, message: Message) -> datetime | None:
        """Finds when this message went out, if only the journal knows. Each file answers for one message."""
        for name in self._lost.get(_fingerprint(message), []):
            sent_at = time_of(name)
            if message.collected_at <= sent_at + ONE_INCIDENT and self._journal.has(name):
                _, is_new = SentMark.objects.get_or_create(name=name)
                if is_new:
                    return sent_at
        return None

    def mark(self, messages: Iterable[Message]) -> list[str]:
        """Notes that these are about to go out, and gives the marks."""
        names = sorted({entry_name(timezone.now(), _fingerprint(message)) for message in messages})
        SentMark.objects.bulk_create([SentMark(name=name) for name in names], ignore_conflicts=True)
        for name in names:
            self._journal.write(name)
        return names

    def unmark(self, names: Iterable[str]) -> None:
        """Removes marks, because their messages did not go out or have expired."""
        for name in names:
            self._journal.delete(name)
            SentMark.objects.filter(name=name).delete()

    def all_marks(self) -> set[str]:
        return self._journal.names() | set(SentMark.objects.values_list("name", flat=True))
