from retention.tasks import purging  # noqa: F401
