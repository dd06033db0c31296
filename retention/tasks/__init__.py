from retention.tasks import erasing, purging  # noqa: F401
