"""Writes the audit trail."""

import getpass

from core.models import AuditEntry


def audit(actor: str, action: str, detail: str = "") -> None:
    AuditEntry.objects.create(actor=actor[:200], action=action, detail=detail)


def shell_user() -> str:
    """The actor behind a command."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "unknown (command line)"
