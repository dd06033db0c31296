from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User

from core import accounts
from core.audit import shell_user


class Command(createsuperuser.Command):
    """Django's command, with an audit entry."""

    def handle(self, *args: Any, **options: Any) -> None:
        known = list(User.objects.values_list("pk", flat=True))
        super().handle(*args, **options)
        # The name may have been typed at the prompt, and Django does not say whom it made.
        made = User.objects.exclude(pk__in=known).filter(is_superuser=True).latest("pk")
        accounts.audit_user(shell_user(), accounts.UserState(), made.pk)
