"""Tells a mail server's refusal of one recipient from its refusal of us."""

import re

_STATUS = re.compile(r"(?<![\d.])[45]\.(\d)\.(\d{1,3})(?!\.?\d)")  # RFC 3463's class, subject and detail
_BAD_SENDER = {("1", "7"), ("1", "8")}
_BAD_ADDRESS, _BAD_MAILBOX, _POLICY = "1", "2", "7"
# The server is closing, takes no mail, does not follow our commands, or wants a login or TLS.
_OUR_CODES = {421, 432, 454, 500, 502, 503, 521, 530, 534, 535, 538}
# Exim and others give no status, or one that says nothing.
_OUR_WORDS = re.compile(
    r"relay(?! recipient)|rcpthosts|authenticat|\bauth\b|\bsender\b|\bhelo\b|client host|starttls|\btls\b|policy|spam"
    r"|\b(spf|dkim|dmarc|rbl)\b|block(ed|list)|blacklist|prohibit|not (permitted|allowed|authori)|(rate|sending) limit",
    re.I,
)
_UNKNOWN_USER = re.compile(r"user unknown|unknown user|no such (user|mailbox|recipient)", re.I)


def is_our_fault(code: int, text: str) -> bool:
    """Is the reply about our login, sender, address or message? Then an admin can mend it, and the mail must wait."""
    status = _STATUS.search(text)
    subject = status[1] if status else ""
    if status and (subject == _POLICY or status.groups() in _BAD_SENDER):
        return True
    if re.search(r"sender (address|verify)", text, re.I):  # Postfix gives an unknown sender the status 5.1.0
        return True
    if subject in (_BAD_ADDRESS, _BAD_MAILBOX) or _UNKNOWN_USER.search(text):
        return False
    return code in _OUR_CODES or bool(_OUR_WORDS.search(text))
