from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils import timezone


def retire_port_check(apps: Any, editor: Any) -> None:
    """Removes the periodic check of port 25 from beat's table, and ends its alarm, which nothing else would."""
    database, now = editor.connection.alias, timezone.now()
    tasks = apps.get_model("django_celery_beat", "PeriodicTask").objects.using(database)
    tasks.filter(task="zonewatch.check_mail_port").delete()
    alarms = apps.get_model("scans", "Alarm").objects.using(database)
    alarms.filter(key="port 25 blocked", cleared_at=None).update(cleared_at=now)


class Migration(migrations.Migration):
    dependencies = [
        ("schedules", "0002_postgresql_storage"),
        ("django_celery_beat", "0019_alter_periodictasks_options"),
    ]

    operations = [
        migrations.CreateModel(
            name="KnownServer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scan_type", models.CharField(max_length=30)),
                ("address", models.CharField(max_length=45)),
                ("port", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=300)),
                (
                    "state",
                    models.CharField(
                        choices=[("answering", "Answering"), ("failing", "Failing"), ("unknown", "Unknown")],
                        max_length=10,
                    ),
                ),
                ("seen_by", models.CharField(max_length=253)),
                ("seen_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "indexes": [models.Index(fields=["scan_type", "state", "seen_at"], name="known_server_state")],
                "constraints": [
                    models.UniqueConstraint(fields=("scan_type", "address"), name="one_server_per_address")
                ],
            },
        ),
        migrations.CreateModel(
            name="ScanOutage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scan_type", models.CharField(max_length=30)),
                ("reason", models.CharField(max_length=200)),
                ("began_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("confirmed_at", models.DateTimeField()),
                ("checked_at", models.DateTimeField()),
                ("rest", models.FloatField()),
                ("postponing", models.BooleanField(default=False)),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scan_outages", to="schedules.host"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("host", "scan_type"), name="one_outage_per_scan_type")],
            },
        ),
        migrations.RunPython(retire_port_check, migrations.RunPython.noop),
    ]
