from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("retention", "0004_journal_and_old_copies"),
    ]

    operations = [
        migrations.CreateModel(
            name="Inventory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("taken_at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
