"""Renames a group that an admin made under the name of a ready-made one, whose permissions would be overwritten."""

from typing import Any

from django.db import migrations


def rename(apps: Any, editor: Any) -> None:
    groups = apps.get_model("auth", "Group").objects.using(editor.connection.alias)
    groups.filter(name="retention officer").update(name="retention officer (your own)")


class Migration(migrations.Migration):
    dependencies = [("auth", "0012_alter_user_first_name_max_length"), ("core", "0002_explicit_task_names")]

    operations = [migrations.RunPython(rename)]
