"""Slows down the guessing of passwords. The counts are in the memory of the `serve` process."""

import hashlib
import logging
from typing import Any

from django.contrib.admin.forms import AdminAuthenticationForm
from django.core.cache.backends.locmem import LocMemCache
from django.core.exceptions import ValidationError

log = logging.getLogger(__name__)

TRIES = 10
MINUTES = 5

attempts = LocMemCache("logins", {"TIMEOUT": MINUTES * 60, "OPTIONS": {"MAX_ENTRIES": 100_000}})


class ThrottledLoginForm(AdminAuthenticationForm):
    def clean(self) -> dict[str, Any]:
        name = self.cleaned_data.get("username", "")
        source = self.request.META.get("REMOTE_ADDR", "") if self.request else ""
        key = hashlib.sha256(f"{source} {name}".encode(errors="replace")).hexdigest()
        # Counted before the slow check of the password, so that guesses made at once all count.
        if not attempts.add(key, 1) and attempts.incr(key) > TRIES:
            log.warning("too many failed logins as %r from %s", name, source)
            raise ValidationError(f"Too many failed attempts. Try again in {MINUTES} minutes.", code="throttled")
        cleaned = super().clean()
        if self.get_user():
            attempts.delete(key)
        return cleaned
