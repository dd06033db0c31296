"""Saves a message with the reports that it makes, and joins it to their cases."""

from collections.abc import Iterable
from itertools import islice

from django.db import transaction

from abuse.models import Case, InboxLink, InboxMessage
from abuse.models.cases import Source
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.matching import UNKNOWN
from abuse.suspicious.reporting import PIECE, MatchedIndicator, ReportingResult, match_indicators, save_reports
from scans.importers.rows import Unreadable

MAX_TEXT = 50_000
_MAX_ENTRIES = 50_000


def match(indicators: Iterable[Indicator], outcome: ReportingResult) -> list[MatchedIndicator]:
    """Finds the domains. A stranger, like a feed, can report only imported names. Raises Unreadable."""
    entries = list(islice(indicators, _MAX_ENTRIES + 1))
    found = list(match_indicators(entries, outcome, by_hand=False))
    if len(found) > PIECE or len(entries) > _MAX_ENTRIES:
        limit = f"{PIECE} reports or {_MAX_ENTRIES:,} entries"
        raise Unreadable(f"It has over {limit}, so none was taken. If you trust it, paste it under Reports.")
    return found


@transaction.atomic
def save_with_reports(message: InboxMessage, found: list[MatchedIndicator], outcome: ReportingResult) -> None:
    is_form = message.kind == InboxMessage.Kind.FORM
    message.save()
    if found:
        # A holder can download their domain's reports, so those do not name the reporter.
        source, channel = ("the public form", Source.FORM) if is_form else ("mail", Source.MAIL)
        outcome.reports = save_reports(found, source, str(message), channel)
    message.result = outcome.summary if found or outcome.dropped else "No domain or URL was found in it."
    message.dropped = "\n".join(outcome.examples)
    message.needs_attention = not found or UNKNOWN in outcome.dropped
    message.save()
    domain_ids = {report.domain_id for report in outcome.reports}
    cases = dict(Case.objects.current().filter(domain__in=domain_ids).values_list("domain", "pk"))
    InboxLink.objects.bulk_create(InboxLink(message=message, domain_id=pk, case_id=cases.get(pk)) for pk in domain_ids)
