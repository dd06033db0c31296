"""Settings, the Celery app, URLs, the commands, the embedded runtime and the demo."""
