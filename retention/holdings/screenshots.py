"""The index of screenshots. The pictures and the rendered pages lie among the stored pages."""

from django.db.models import Q

from retention.holdings import Rows, Subject, register
from retention.holdings.pages import renderings_that_frame
from scans.models import Screenshot


def _screenshots_about(subject: Subject) -> Q:
    """Selects its own, and those of domains that lead to it or frame it."""
    elsewhere = Screenshot.objects.filter(subject.maybe_elsewhere).values_list("pk", "final_url")
    leading = [pk for pk, url in elsewhere if subject.owns_url(url)]
    return Q(domain__in=subject.ids) | Q(pk__in=leading) | renderings_that_frame(subject)


# Before the stored pages, among which the frames are found.
register(Rows(Screenshot, "content", domain=_screenshots_about, name="screenshots' hashes", position=40))
