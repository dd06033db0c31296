from frontier.admin import queues  # noqa: F401
