"""The dashboards' daily counts. They outlive the data, except for values that a server chose."""

import re
from collections.abc import Iterator

from django.db.models import Q

from reports.models import Edition, Publication, Ranking, Snapshot, Tally
from reports.models.counts import TallyState
from retention.holdings import Rows, Subject, exempt, register
from scans import revision

_WORDS = re.compile(r"[a-z0-9_.-]+")


def _naming(subject: Subject) -> Q:
    name = subject.domain.name
    rows = Tally.objects.filter(Q(value__icontains=name) | Q(product__icontains=name), collected_at__isnull=False)
    texts = {text for pair in rows.values_list("value", "product").distinct() for text in pair}
    own = [text for text in texts if any(map(subject.owns_host, _WORDS.findall(text.lower())))]
    return Q(value__in=own) | Q(product__in=own)


class NamedValues(Rows):
    """Values that a server chose. Once one is blanked, its count stays among the label's other values."""

    def erase(self, subject: Subject) -> Iterator[int]:
        yield from super().erase(subject)
        revision.advance()  # so that the domain is counted out


register(
    NamedValues(
        Tally,
        "web",
        domain=_naming,
        blank={"state": TallyState.OTHER, "product": "", "value": "", "collected_at": None},
        where=Q(collected_at__isnull=False),
        name="names and versions in the dashboards' counts",
        position=60,
    )
)
exempt("Counts that name no domain and hold no text from a server.", Edition, Ranking, Snapshot)
exempt("Whether an admin has made the open statistics public.", Publication)
