"""Recognises bounces and automatic answers, which quote our own notices and must never count as reports."""

import re
from dataclasses import dataclass
from email.message import Message
from email.utils import parseaddr

from django.conf import settings

from abuse.suspicious.mime import children, header

_STATUS = re.compile(r"(?<![\d.])[245]\.\d\.\d{1,3}(?!\.?\d)")
_DELAYED = re.compile(r"delay|warning|still being retried", re.I)
_AWAY = re.compile(
    r"auto(matic|matische)?[ -]?(reply|response|antwort)|out of (the )?office|abwesen|réponse auto", re.I
)


@dataclass(frozen=True, slots=True)
class DeliveryReport:
    has_failed: bool  # and not merely been delayed or passed on
    status: str  # such as 5.1.1, if it is given


def sender_of(message: Message) -> str:
    """Returns the address in From, which comes after any name that looks like one."""
    addresses = re.findall(r"[^\s<>\"(),;]+@[\w.-]+", header(message, "From")[:500])
    return addresses[-1].lower() if addresses else ""


def delivery_report(message: Message, text: str) -> DeliveryReport | None:
    """Reads a delivery status notification (RFC 3464), or a bounce in plain words. Returns None for other mail."""
    statuses = [part for part in children(message) if part.get_content_subtype().endswith("delivery-status")]
    recipients = [block for part in statuses for block in children(part) if header(block, "Action")]
    if recipients:
        failed = [block for block in recipients if header(block, "Action").lower().startswith("failed")]
        status = _STATUS.search(header((failed or recipients)[0], "Status"))
        return DeliveryReport(bool(failed), status[0] if status else "")
    if statuses or "mailer-daemon" in header(message, "From").lower() or header(message, "X-Failed-Recipients"):
        status = _STATUS.search(text)
        return DeliveryReport(not _DELAYED.search(header(message, "Subject")), status[0] if status else "")
    return None


def is_our_own(message: Message) -> bool:
    """Is it a notice or an alert of ours that has come back, as through an alias?"""
    ours = parseaddr(settings.ZONEWATCH_MAIL_FROM)[1].lower()
    return bool(ours) and sender_of(message) == ours


def is_automatic_answer(message: Message) -> bool:
    """Is it an absence note or a receipt? Mail that is only `auto-generated` may well be a report (RFC 3834)."""
    return bool(
        header(message, "Auto-Submitted").lower().startswith("auto-replied")
        or header(message, "X-Autoreply")
        or header(message, "X-Autorespond")
        or header(message, "Precedence").lower() == "auto_reply"
        or "disposition-notification" in header(message, "Content-Type").lower()
        or _AWAY.match(header(message, "Subject"))
    )
