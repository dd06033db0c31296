from schedules.tasks import imports  # noqa: F401
