import os
import time
from typing import Any

from celery import Celery, Task, signals
from celery.exceptions import Reject
from django.conf import settings
from django.db import connection

from core import broker

os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would load the whole site into every worker


class BaseTask(Task):  # type: ignore[type-arg]
    def apply_async(self, *args: Any, **options: Any) -> Any:
        """Sends the task. A request to the site tries once, and does not queue up behind a hung broker."""
        if settings.ZONEWATCH_EMBEDDED or not broker.in_request():
            return super().apply_async(*args, **options)
        options["retry"] = False
        with broker.one_caller():
            return super().apply_async(*args, **options)

    def before_start(self, *_: Any, **__: Any) -> None:
        """Leaves the message to another host while this one's clock is wrong. Every task goes by the time."""
        from core.clock import watch_clock

        if problem := watch_clock():
            time.sleep(1)  # the message may come straight back
            raise Reject(problem, requeue=True)


app: "Celery[Any]" = Celery("zonewatch", task_cls=BaseTask)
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
