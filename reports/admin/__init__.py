from reports.admin import dashboards, exports, map, publication  # noqa: F401
