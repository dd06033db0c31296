"""Writes the history that a case's page shows."""

from collections.abc import Iterable

from abuse.models import Case, CaseEvent


def add_event(cases: Iterable[Case], what: str, *, actor: str = "", note: str = "") -> None:
    """Adds a line to the history of each case. Without an actor, it is zonewatch's own."""
    CaseEvent.objects.bulk_create(CaseEvent(case=case, actor=actor, what=what, note=note) for case in cases)
