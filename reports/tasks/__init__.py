from reports.tasks import counting  # noqa: F401
