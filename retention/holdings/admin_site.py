"""What Django itself keeps: the admin's history of changes, and sessions."""

import re

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db.models import Q, QuerySet
from django.utils import timezone

from retention.holdings import Rows, Subject, exempt, housekeeping, register
from retention.registry import holdings
from retention.rows import delete_slice

# Who changed which object, and when, stays.
_BLANK = {"object_repr": "(removed)", "change_message": ""}


def _naming(subject: Subject) -> Q:
    names = "|".join(map(re.escape, {subject.domain.name, subject.domain.unicode_name}))
    pattern = rf"(^|[^\w-])({names})\.?($|[^\w.-])"
    return Q(object_repr__iregex=pattern) | Q(change_message__iregex=pattern)


class EntriesAboutContent(Rows):
    """History entries about objects that hold content, whose names may quote a page."""

    def rows(self) -> QuerySet[LogEntry]:
        models = {model for each in holdings() if each.data_class == "content" for model in each.models}
        return super().rows().filter(content_type__in=ContentType.objects.get_for_models(*models).values())


register(Rows(LogEntry, "web", "action_time", domain=_naming, blank=_BLANK, name="names in the admin's history"))
register(
    EntriesAboutContent(
        LogEntry, "content", "action_time", domain=None, blank=_BLANK, name="quotes in the admin's history"
    )
)
exempt("Staff logins. Dropped when they expire.", Session)


@housekeeping("expired sessions")
def drop_expired_sessions() -> int:
    return delete_slice(Session.objects.filter(expire_date__lt=timezone.now()))
