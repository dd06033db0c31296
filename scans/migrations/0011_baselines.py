from typing import Any

import django.db.models.deletion
from django.db import migrations, models

COMPRESS = """
DO $$ BEGIN
    ALTER TABLE scans_baseline ALTER text SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
"""


def compress(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(COMPRESS, None)


def key_to(model: str, **options: Any) -> Any:
    on_delete = django.db.models.deletion.DO_NOTHING
    return models.ForeignKey(model, on_delete, db_constraint=False, db_index=False, related_name="+", **options)


class Migration(migrations.Migration):
    """The new columns may be null, so neither database rewrites the observations that it has."""

    dependencies = [("scans", "0010_screenshots")]
    operations = [
        migrations.CreateModel(
            name="Baseline",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("domain", key_to("scans.domain")),
                ("collected_at", models.DateTimeField()),
                ("kind", models.CharField(max_length=30)),
                ("data_class", models.CharField(max_length=30)),
                ("text", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["domain", "data_class", "kind"], name="baseline_domain"),
                    models.Index(fields=["data_class", "collected_at"], name="baseline_age"),
                ],
            },
        ),
        migrations.RunPython(compress, migrations.RunPython.noop),
        migrations.AddField("observation", "baseline", key_to("scans.baseline", null=True, blank=True)),
        migrations.AddField("observation", "timings", models.TextField(null=True, blank=True)),
    ]
