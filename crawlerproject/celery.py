import os
from typing import Any

from celery import Celery, signals
from django.db import connection

os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would load the whole site into every worker

app = Celery("zonewatch")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # threads other than the first would otherwise get an app of their own


@signals.task_prerun.connect
def drop_broken_connection(**_: Any) -> None:
    if connection.connection is not None and not connection.in_atomic_block and not connection.is_usable():
        connection.close()


@signals.setup_logging.connect
def keep_our_logging(**_: Any) -> None:
    """With a receiver here, Celery leaves the LOGGING setting alone."""
