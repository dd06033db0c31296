import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0004_revision"),
        ("schedules", "0004_interim_verdicts"),
    ]

    operations = [
        migrations.CreateModel(
            name="Intake",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="schedules.run",
                    ),
                ),
                ("types", models.CharField(max_length=500)),
                ("domain_ids", models.JSONField(default=list)),
                ("after_id", models.BigIntegerField(default=0)),
                ("left", models.BigIntegerField()),
                (
                    "zone",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scans.zone"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
