from classification.admin import policy  # noqa: F401
