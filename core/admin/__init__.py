from core.admin import access, beat, trail  # noqa: F401
