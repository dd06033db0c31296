from abuse.tasks import (
    desk,  # noqa: F401
    feeds,  # noqa: F401
    report_lists,  # noqa: F401
)
