from reports.admin import dashboards, map, publication  # noqa: F401
