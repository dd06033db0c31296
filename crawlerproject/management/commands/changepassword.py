import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from core.audit import audit, shell_user


class Command(changepassword.Command):
    """Django's command, with an audit entry."""

    def handle(self, *args: Any, **options: Any) -> str | None:
        message = super().handle(*args, **options)
        audit(shell_user(), "password changed", options["username"] or getpass.getuser())
        return message
