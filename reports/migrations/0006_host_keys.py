from typing import Any

from django.db import migrations, models

from scans.host_keys import host_key
from scans.migrations._host_keys import execute_for_each

HOSTS = ("name_server", "mail_server", "redirect_target")


def fill(apps: Any, editor: Any) -> None:
    hosts = apps.get_model("reports", "MapObject").objects.using(editor.connection.alias).filter(kind__in=HOSTS)
    keys = ((host_key(name), name, kind) for name, kind in hosts.values_list("name", "kind").iterator())
    execute_for_each(editor, "UPDATE reports_mapobject SET host_key = %s WHERE name = %s AND kind = %s", keys)


class Migration(migrations.Migration):
    dependencies = [("reports", "0005_registrars")]

    operations = [
        migrations.AddField("mapobject", "host_key", models.BinaryField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            "mapobject",
            models.Index(fields=["host_key"], name="object_host_key", condition=models.Q(host_key__isnull=False)),
        ),
    ]
