from django.db import migrations

from core.migrating import hand_over

MODELS = ["alarm", "auditentry", "token"]


class Migration(migrations.Migration):
    dependencies = [
        ("scans", "0002_postgresql_storage"),
        ("schedules", "0003_scan_outages"),  # which clears an alarm
        ("contenttypes", "0002_remove_content_type_name"),
    ]
    operations = hand_over("scans", "core", MODELS)
