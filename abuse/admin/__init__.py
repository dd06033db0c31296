from abuse.admin import cards, cases, crawls, handovers, notices, suspicious  # noqa: F401
