from abuse.admin import cards, cases, crawls, faults, handovers, notice_settings, notices, registrars, suspicious  # noqa: F401
