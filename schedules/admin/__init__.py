from schedules.admin import (  # noqa: F401
    categories,
    complaints,
    crawls,
    domain_actions,
    domain_page,
    hosts,
    operator,
    opt_outs,
    overview,
    politeness,
    runs,
    table,
)
