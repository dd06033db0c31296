from typing import Any

from django.db import migrations, models
from django.db.models.functions import Concat

from scans.migrations._host_keys import fill_foreign_hosts


def fill(apps: Any, editor: Any) -> None:
    captures = apps.get_model("scans", "Capture").objects.all()
    for start in ("http://", "https://", "http://www.", "https://www."):  # which leaves few rows to look at
        origin = Concat(models.Value(start), "domain__name", models.Value("/"), output_field=models.TextField())
        captures = captures.exclude(url__startswith=origin)
    fill_foreign_hosts(editor, captures, "url")


def leave_room(apps: Any, editor: Any) -> None:
    """Each round of a scan adds to its row. Without room for the new version, the row would move to a new page."""
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE scans_revisitlist SET (fillfactor = 45)")


class Migration(migrations.Migration):
    dependencies = [("scans", "0011_baselines")]

    operations = [
        migrations.AddField("capture", "fingerprint", models.BinaryField(null=True)),
        migrations.AddField("capture", "foreign_host", models.BinaryField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            "capture",
            models.Index(
                fields=["foreign_host"], name="capture_foreign_host", condition=models.Q(foreign_host__isnull=False)
            ),
        ),
        migrations.CreateModel(
            "RevisitList",
            [
                ("pk", models.CompositePrimaryKey("domain_id", "collected_at", serialize=False)),
                (
                    "domain",
                    models.ForeignKey(
                        "scans.domain", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
                    ),
                ),
                ("collected_at", models.DateTimeField(db_index=True)),
                ("entries", models.BinaryField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunPython(leave_room, migrations.RunPython.noop),
        migrations.CreateModel(
            "UnindexedFile",
            [
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("collected_at", models.DateTimeField()),
            ],
            options={"default_permissions": ()},
        ),
    ]
