from schedules.admin import (  # noqa: F401
    categories,
    complaints,
    crawls,
    domain_page,
    hosts,
    operator,
    overview,
    politeness,
    runs,
    table,
)
