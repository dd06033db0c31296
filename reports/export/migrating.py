"""Where `zonewatch reader` has made the SQL views, they step aside for migrations."""

from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver


def _has_views(sender: AppConfig) -> bool:
    if sender.name != "reports" or connection.vendor != "postgresql":  # the signals come once for each app
        return False
    from reports.export.sql_views import SCHEMA

    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace(%s)", [SCHEMA])
        return cursor.fetchone()[0] is not None


@receiver(pre_migrate)
def detach(sender: AppConfig, plan: Any = (), **_: Any) -> None:
    if plan and _has_views(sender):
        from reports.export.sql_access import detach_views

        detach_views()


@receiver(post_migrate)
def attach(sender: AppConfig, plan: Any = (), **_: Any) -> None:
    # After a step backwards, the tables are not those that this version's views need.
    if not any(backwards for _, backwards in plan or ()) and _has_views(sender):
        from reports.export.sql_access import install_views

        install_views()
