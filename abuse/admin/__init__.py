from abuse.admin import (  # noqa: F401
    alerts,
    cards,
    cases,
    crawls,
    faults,
    handovers,
    holder_panel,
    inbox,
    monthly,
    notice_settings,
    notices,
    playbooks,
    registrars,
    suspensions,
    suspicious,
    takedown,
)
from abuse.hunting import admin as hunting  # noqa: F401
