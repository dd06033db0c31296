from typing import Any

from django.db import migrations, models

from scans.host_keys import certificate_keys, host_key
from scans.migrations._host_keys import execute_for_each, fill_foreign_hosts


def fill(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    fill_foreign_hosts(editor, apps.get_model("scans", "Screenshot").objects.all(), "final_url")

    hosts = apps.get_model("scans", "SharedMeasurement").objects.using(alias).values_list("host", flat=True).distinct()
    keys = ((host_key(host), host) for host in list(hosts))
    execute_for_each(editor, "UPDATE scans_sharedmeasurement SET host_key = %s WHERE host = %s", keys)

    certificates = apps.get_model("scans", "Certificate").objects.using(alias).values_list("pk", "der").iterator()
    names = ((sha256, key) for sha256, der in certificates for key in certificate_keys(bytes(der)))
    execute_for_each(editor, "INSERT INTO scans_certificatename (certificate_id, host_key) VALUES (%s, %s)", names)


class Migration(migrations.Migration):
    dependencies = [("scans", "0012_revisits")]

    operations = [
        migrations.AddField("screenshot", "foreign_host", models.BinaryField(null=True)),
        migrations.AddField("sharedmeasurement", "host_key", models.BinaryField(null=True, db_index=True)),
        migrations.CreateModel(
            "CertificateName",
            [
                (
                    "certificate",
                    models.ForeignKey(
                        "scans.certificate", models.CASCADE, db_constraint=False, db_index=False, related_name="+"
                    ),
                ),
                ("host_key", models.BinaryField(db_index=True)),
                ("pk", models.CompositePrimaryKey("certificate_id", "host_key", serialize=False)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            "screenshot",
            models.Index(
                fields=["foreign_host"], name="screenshot_foreign_host", condition=models.Q(foreign_host__isnull=False)
            ),
        ),
    ]
