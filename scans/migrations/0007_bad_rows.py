import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0006_download_terms"),
    ]

    operations = [
        migrations.CreateModel(
            name="BadRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("line", models.BigIntegerField()),
                ("cause", models.TextField()),
                ("found_at", models.DateTimeField(db_index=True)),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="all_bad_rows", to="scans.import"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
