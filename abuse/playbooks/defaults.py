"""The playbook that a new installation starts with."""

from typing import Any

from django.db import connection, transaction

from abuse.models import Playbook, PlaybookStep, RegistryWebhook
from abuse.models.notices import Party

Action = PlaybookStep.Action


def install_defaults(**_: Any) -> None:
    """Adds the playbook for any case, which cannot be deleted, and the webhook's row, where they are missing."""
    if Playbook._meta.db_table not in connection.introspection.table_names():
        return
    RegistryWebhook.objects.get_or_create()
    with transaction.atomic():
        playbook, is_new = Playbook.objects.get_or_create(abuse="", origin="", defaults={"name": "Default"})
        if is_new:
            playbook.steps.create(hours=0, action=Action.NOTIFY, parties=Party.values)
            playbook.steps.create(hours=24, action=Action.REMIND, parties=Party.values)
            playbook.steps.create(hours=66, action=Action.SUSPEND)
