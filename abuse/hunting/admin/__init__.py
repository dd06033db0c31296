from abuse.hunting.admin import hunts, indicators, rules  # noqa: F401
