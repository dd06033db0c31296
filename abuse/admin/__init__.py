from abuse.admin import (  # noqa: F401
    cards,
    cases,
    crawls,
    faults,
    handovers,
    holder_panel,
    inbox,
    notice_settings,
    notices,
    registrars,
    suspicious,
)
from abuse.hunting import admin as hunting  # noqa: F401
