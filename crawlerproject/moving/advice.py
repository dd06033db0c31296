"""Tells the admin what is left to do after a move."""

from django.conf import settings
from django.db import connection

from core.encryption import key_file
from crawlerproject import environment
from retention.holdings.old_copies import KEEP


def next_steps(new_store: str | None) -> str:
    """Lists the settings to change. `new_store` is where the content was copied to, if it was."""
    home = settings.ZONEWATCH_HOME
    store = new_store or environment.text("CONTENT_STORE", str(home / "content"))
    key = "its present value" if environment.text("SECRET_KEY") else f"the text in {home / 'secret_key'}"
    old_content = " and the old content" if new_store else ""
    lines = [
        "\nFrom now on, set on every machine:",
        "  ZONEWATCH_DATABASE_URL   to the URL that you gave",
        f"  ZONEWATCH_CONTENT_STORE  to {store}",
    ]
    if "://" not in store:
        lines.append("                           (every machine must have this same folder: share it, or use S3)")
    lines += [
        f"  ZONEWATCH_ENCRYPTION_KEY to {_encryption_key()}",
        f"  ZONEWATCH_SECRET_KEY     to {key}, or everyone has to log in again",
        f"\nThe new installation deletes {connection.settings_dict['NAME']}{old_content}",
        f"after {KEEP.total_seconds() / 3600:.0f} hours, or at its first erasure. Until then you can go back to it.",
    ]
    return "\n".join(lines)


def _encryption_key() -> str:
    if settings.ZONEWATCH_ENCRYPTION_KEYS:
        return "its present value"
    if key_file().exists():
        return f"the text in {key_file()}, or no stored secret can be read"
    return "one new key, such as `openssl rand -hex 32` prints"
