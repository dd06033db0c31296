"""Mail to the abuse desk, and reports through the public form."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q

from abuse.models import FormUse, InboxLink, InboxMessage, MailboxPosition, ReportForm
from abuse.suspicious.indicators import refang_dots
from retention.holdings import Rows, Subject, exempt, register
from retention.mentions import mentions


def _linked(subject: Subject) -> Q:
    return Q(pk__in=InboxLink.objects.filter(domain__in=subject.ids).values("message"))


def _about(subject: Subject) -> Q:
    """Selects the messages of its cases, and any other that names it."""
    labels = {name.partition(".")[0] for name in (subject.domain.name, subject.domain.unicode_name)}
    fields = ("sender", "subject", "text", "result", "dropped")
    has_label = Q(*(Q(**{f"{field}__icontains": label}) for field in fields for label in labels), _connector=Q.OR)
    rows = InboxMessage.objects.filter(has_label).values_list("pk", *fields).iterator(100)
    return _linked(subject) | Q(pk__in=[pk for pk, *texts in rows if _names(subject, " ".join(texts))])


def _names(subject: Subject, text: str) -> bool:
    # With spaces for slashes, a name also shows within another site's URL.
    return mentions(subject, refang_dots(text).replace("%2F", " ").replace("/", " "))


class Messages(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        """Leaves out the sender and the words, which are another person's and may be about other domains."""
        rows = self.rows().filter(_linked(subject), received_at__gte=cutoff)
        return rows.order_by("received_at").values("kind", "received_at").iterator()


_messages = Messages(InboxMessage, "content", "received_at", domain=_about, name="messages to the abuse desk")
_messages.models = (InboxMessage, InboxLink)
register(_messages)
register(Rows(FormUse, "content", "used_at", domain=None, name="uses of the report form", keep=timedelta(days=1)))
exempt("The settings of the report form, and how far the mailbox has been read.", ReportForm, MailboxPosition)
