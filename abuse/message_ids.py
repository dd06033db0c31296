"""Gives each notice a Message-ID that cannot be guessed, by which replies and bounces find it again."""

import re

from django.utils.crypto import constant_time_compare, salted_hmac

from abuse.models import Notice

_OURS = re.compile(r"\bnotice\.(\d{1,18})\.[0-9a-f]{24}(?=@)")
_MAX_TRIED = 20


def local_part(notice: Notice) -> str:
    # A restored database gives out the same keys again, so the time is signed too.
    signature = salted_hmac("message id", f"{notice.pk} {notice.queued_at.timestamp()}", algorithm="sha256")
    return f"notice.{notice.pk}.{signature.hexdigest()[:24]}"


def find_notice(text: str) -> Notice | None:
    """Returns the last notice whose Message-ID the text holds."""
    for match in reversed(list(_OURS.finditer(text))[-_MAX_TRIED:]):
        notice = Notice.objects.filter(pk=int(match[1])).first()
        if notice and constant_time_compare(local_part(notice), match[0]):
            return notice
    return None
