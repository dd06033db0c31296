from typing import Any

from django.db import migrations

FORMER_DEFAULT = {"dns.lame_server", "dnssec.ds_mismatch", "dnssec.expired_signature", "dnssec.expiring_signature"}


def extend_default(apps: Any, schema_editor: Any) -> None:
    """A list that an admin has changed stays as it is."""
    for settings in apps.get_model("classification", "NoticeSettings").objects.using(schema_editor.connection.alias):
        if set(settings.fault_codes) == FORMER_DEFAULT:
            settings.fault_codes = sorted({*FORMER_DEFAULT, "dnssec.bad_signature"})
            settings.save(update_fields=["fault_codes"])


class Migration(migrations.Migration):
    dependencies = [("classification", "0002_postgresql_indexes")]
    operations = [migrations.RunPython(extend_default, migrations.RunPython.noop)]
