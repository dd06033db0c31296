from classification.admin import domains, policy, screenshots  # noqa: F401
