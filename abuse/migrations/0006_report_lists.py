import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("abuse", "0005_download_terms"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=200)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("is_stored", models.BooleanField(default=False)),
                ("worked_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("total", models.PositiveIntegerField()),
                ("saved", models.PositiveIntegerField(default=0)),
                ("dropped", models.JSONField(default=dict)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DroppedEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(db_index=True)),
                (
                    "report_list",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dropped_entries",
                        to="abuse.reportlist",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "dropped entries",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="WaitingReport",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=253)),
                ("zone_id", models.BigIntegerField(null=True)),
                ("url", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True)),
                (
                    "report_list",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="waiting", to="abuse.reportlist"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
