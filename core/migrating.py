"""Operations that several apps' migrations share."""

from collections.abc import Sequence
from typing import Any

from django.db import migrations
from django.db.migrations.operations.base import Operation


def hand_over(old_app: str, new_app: str, models: Sequence[str]) -> list[Operation]:
    """Gives the operations for the old app. The new app's migration depends on it, and changes only the state."""

    def relabel(apps: Any, editor: Any) -> None:
        # Permissions and the admin's history point at a content type, so they follow it.
        content_types = apps.get_model("contenttypes", "ContentType").objects.using(editor.connection.alias)
        content_types.filter(app_label=old_app, model__in=models).update(app_label=new_app)

    return [
        *(migrations.AlterModelTable(model, f"{new_app}_{model}") for model in models),
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel(model) for model in models]),
        migrations.RunPython(relabel),
    ]


def encrypt_column(app: str, model: str, field: str) -> Operation:
    """Gives the operation that encrypts the plain values of a field which has just become an EncryptedField."""

    def encrypt(apps: Any, editor: Any) -> None:
        rows = apps.get_model(app, model).objects.using(editor.connection.alias)
        for pk, value in list(rows.values_list("pk", field)):
            rows.filter(pk=pk).update(**{field: str(value)})

    return migrations.RunPython(encrypt)
