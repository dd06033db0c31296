from core.admin import access, beat, trail, users  # noqa: F401
