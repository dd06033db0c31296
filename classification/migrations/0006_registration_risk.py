import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classification", "0005_profile_outdated"),
        ("scans", "0008_holder_data"),
    ]

    operations = [
        migrations.CreateModel(
            name="RiskWeight",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.CharField(max_length=50, unique=True)),
                ("weight", models.FloatField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RiskScore",
            fields=[
                (
                    "domain",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="scans.domain",
                    ),
                ),
                ("added_at", models.DateTimeField(db_index=True)),
                ("scored_at", models.DateTimeField(db_index=True)),
                ("score", models.FloatField(null=True)),
                ("reasons", models.JSONField(default=list)),
                ("pending", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(condition=models.Q(("pending", True)), fields=["domain"], name="risk_pending")
                ],
            },
        ),
    ]
