from scans.tasks import imports  # noqa: F401
