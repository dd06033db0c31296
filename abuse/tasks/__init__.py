from abuse.tasks import (
    campaigns,  # noqa: F401
    cases,  # noqa: F401
    desk,  # noqa: F401
    feeds,  # noqa: F401
    hunts,  # noqa: F401
    mailbox,  # noqa: F401
    report_lists,  # noqa: F401
    risk,  # noqa: F401
    takedown,  # noqa: F401
)
