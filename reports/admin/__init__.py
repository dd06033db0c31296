from reports.admin import case_panel, dashboards, exports, map, publication, registrar_logins, registrars, traffic  # noqa: F401
