"""Writes the audit trail."""

import getpass

from core.models import AuditEntry


def audit(actor: str, action: str, detail: str = "") -> None:
    AuditEntry.objects.create(actor=actor[:200], action=action, detail=detail)


def shell_user() -> str:
    """Names the user who runs a command, for the audit trail."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "unknown (command line)"
