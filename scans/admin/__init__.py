from scans.admin import imports, traffic  # noqa: F401
