from frontier.admin import politeness, queues  # noqa: F401
