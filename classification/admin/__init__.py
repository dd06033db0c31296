from classification.admin import domains, policy  # noqa: F401
