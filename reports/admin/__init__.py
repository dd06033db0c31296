from reports.admin import case_panel, dashboards, exports, map, publication, traffic  # noqa: F401
