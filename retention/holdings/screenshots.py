"""The index of screenshots. The pictures and the rendered pages lie among the stored pages."""

from django.db.models import Q

from retention.holdings import Rows, Subject, register
from scans.models import Screenshot


def _screenshots_about(subject: Subject) -> Q:
    """Selects its own, and those of domains that lead to it."""
    elsewhere = Screenshot.objects.filter(final_url__contains=subject.domain.name).values_list("pk", "final_url")
    return Q(domain__in=subject.ids) | Q(pk__in=[pk for pk, url in elsewhere if subject.owns_url(url)])


register(Rows(Screenshot, "content", domain=_screenshots_about, name="screenshots' hashes"))
