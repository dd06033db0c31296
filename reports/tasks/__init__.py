from reports.tasks import counting, exports  # noqa: F401
