from typing import Any

from django.db import migrations, models

from scans.migrations._host_keys import fill_foreign_hosts


def fill(apps: Any, editor: Any) -> None:
    fill_foreign_hosts(editor, apps.get_model("abuse", "IndexedPage").objects.all(), "url")


class Migration(migrations.Migration):
    dependencies = [("abuse", "0016_campaigns")]

    operations = [
        migrations.AddField("indexedpage", "foreign_host", models.BinaryField(null=True)),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AddIndex(
            "indexedpage",
            models.Index(
                fields=["foreign_host"],
                name="indexed_page_foreign_host",
                condition=models.Q(foreign_host__isnull=False),
            ),
        ),
    ]
