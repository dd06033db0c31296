from typing import Any

from django.db import migrations

# These values live for minutes, so compressing them would only cost CPU.
STORAGE = """
ALTER TABLE schedules_job
    ALTER state SET STORAGE EXTERNAL, ALTER pages SET STORAGE EXTERNAL, ALTER borrowed SET STORAGE EXTERNAL;
ALTER TABLE schedules_groupresult ALTER results SET STORAGE EXTERNAL;
"""


def set_storage(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(STORAGE, None)


class Migration(migrations.Migration):
    dependencies = [("schedules", "0001_initial")]
    operations = [migrations.RunPython(set_storage)]
