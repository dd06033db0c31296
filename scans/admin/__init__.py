from scans.admin import access, imports, trail  # noqa: F401
