from typing import Any
from urllib.parse import urlsplit

from django.db import migrations, models
from django.db.models.functions import Concat

SLICE = 50_000


def host_key(host: str) -> bytes:
    labels = host.lower().removesuffix(".").split(".")
    return f"{'.'.join(reversed(labels))}.".encode(errors="replace")[:300]


def foreign_host_key(domain: str, url: str) -> bytes | None:
    try:
        key = host_key(urlsplit(url.split(":", 2)[-1] if url.startswith("urn:") else url).hostname or domain)
    except ValueError:
        return None
    return None if key.startswith(host_key(domain)) else key


def fill(apps: Any, editor: Any) -> None:
    captures = apps.get_model("scans", "Capture").objects.using(editor.connection.alias)
    candidates = captures.order_by("pk")
    for start in ("http://", "https://", "http://www.", "https://www."):  # which leaves few rows to look at
        origin = Concat(models.Value(start), "domain__name", models.Value("/"), output_field=models.TextField())
        candidates = candidates.exclude(url__startswith=origin)
    last = 0
    while rows := list(candidates.filter(pk__gt=last).values_list("pk", "domain__name", "url")[:SLICE]):
        keys = [(key, pk) for pk, domain, url in rows if (key := foreign_host_key(domain, url))]
        with editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE scans_capture SET foreign_host = %s WHERE id = %s", keys)
        last = rows[-1][0]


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
        migrations.CreateModel(
            "UnindexedFile",
            [
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("collected_at", models.DateTimeField()),
            ],
            options={"default_permissions": ()},
        ),
    ]
