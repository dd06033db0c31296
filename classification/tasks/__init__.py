from classification.tasks import feeds  # noqa: F401
