from abuse.admin import (  # noqa: F401
    alerts,
    cards,
    cases,
    crawls,
    domain_list,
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
from abuse.campaigns import admin as campaigns  # noqa: F401
from abuse.hunting import admin as hunting  # noqa: F401
