"""Takes a report from the public form, within its rate limit."""

import ipaddress
from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import get_random_string, salted_hmac

from abuse.inbox import saving
from abuse.models import FormUse, InboxMessage, ReportForm
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.reporting import ReportingResult
from core.locks import exclusively
from core.text import clean_lines

WINDOW = timedelta(hours=1)
_RECEIPT_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def _client(address: str) -> str:
    """Hashes the address. One user of IPv6 has a whole /64."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, ipaddress.IPv6Address):
        address = str(parsed.ipv4_mapped or ipaddress.ip_network((parsed, 64), strict=False))
    return salted_hmac("report form", address, algorithm="sha256").hexdigest()


def take_turn(address: str, limits: ReportForm) -> bool:
    """Counts a use of the form, in the database so that all servers agree. Returns False if it is one too many."""
    client = _client(address)
    with exclusively("report-form"):
        recent = FormUse.objects.filter(used_at__gt=timezone.now() - WINDOW)
        if recent.filter(client=client).count() >= limits.per_address or recent.count() >= limits.in_all:
            return False
        FormUse.objects.create(client=client)
    return True


def submit(indicators: list[Indicator], threat: str, description: str, address: str) -> str:
    """Files the report, and returns its receipt. That is random, so it tells nothing of any domain or case."""
    receipt = get_random_string(12, _RECEIPT_LETTERS)
    places = "\n".join(each.url or each.host for each in indicators)
    message = InboxMessage(
        key=receipt,
        kind=InboxMessage.Kind.FORM,
        sender=address,
        subject=f"Receipt {receipt}",
        text=clean_lines(f"{description}\n\n{places}".strip(), saving.MAX_TEXT),
    )
    outcome = ReportingResult()
    found = saving.match((each._replace(threat=threat) for each in indicators), outcome)
    saving.save_with_reports(message, found, outcome)
    return receipt
