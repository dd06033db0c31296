from typing import Any

from django.db import migrations, models

from scans.migrations._host_keys import fill_foreign_hosts


def fill(apps: Any, editor: Any) -> None:
    fill_foreign_hosts(editor, apps.get_model("classification", "Profile").objects.all(), "labels__web.final_url")


class Migration(migrations.Migration):
    dependencies = [("classification", "0007_version_indexes")]

    operations = [
        migrations.AddField("profile", "foreign_host", models.BinaryField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            "profile",
            models.Index(
                fields=["foreign_host"], name="profile_foreign_host", condition=models.Q(foreign_host__isnull=False)
            ),
        ),
    ]
