from typing import Any

from django.db import migrations

MODULE_PATHS = [
    "classification.tasks.desk.prepare_notices",
    "classification.tasks.desk.send_queued",
    "classification.tasks.feeds.fetch_feeds",
    "reports.tasks.counting.count_zone",
    "reports.tasks.counting.rank_servers",
    "reports.tasks.exports.run_exports",
    "retention.tasks.purging.check_retention",
    "retention.tasks.purging.purge_expired",
    "scans.tasks.imports.import_sources",
    "scans.tasks.imports.resume_imports",
    "scans.tasks.imports.run_upload",
]


def rename_tasks(apps: Any, editor: Any) -> None:
    """Beat has stored these tasks under their modules' paths, which a move would leave behind."""
    entries = apps.get_model("django_celery_beat", "PeriodicTask").objects.using(editor.connection.alias)
    for path in MODULE_PATHS:
        entries.filter(task=path).update(task=f"zonewatch.{path.rpartition('.')[2]}")


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("django_celery_beat", "0019_alter_periodictasks_options")]
    operations = [migrations.RunPython(rename_tasks)]
