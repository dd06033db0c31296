from scans.admin import imports  # noqa: F401
