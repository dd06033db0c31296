from schedules.admin import beat, categories, complaints, domain_page, hosts, operator, overview, runs, table  # noqa: F401
