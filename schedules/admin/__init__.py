from schedules.admin import beat, categories, complaints, crawls, domain_page, hosts, operator, overview, runs, table  # noqa: F401
