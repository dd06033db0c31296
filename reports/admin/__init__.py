from reports.admin import case_panel, dashboards, exports, map, publication  # noqa: F401
