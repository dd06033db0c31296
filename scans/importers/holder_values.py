"""Brings a holder's phone number, country and verification status into one spelling, so that equal ones match."""

import re

_EXTENSION = re.compile(r"\s*(x|ext\.?|;ext=)\s*\d+$", re.I)
_PHONE = re.compile(r"\+?\d{5,17}")
_PHONE_PUNCTUATION = re.compile(r"^'|^tel:|\(0\)|[\s.()/–-]", re.I)
_WITHHELD = re.compile(r"(data )?(redacted|withheld|not disclosed|protected)( for (privacy|gdpr).*)?", re.I)
_VERIFICATIONS = {
    "verified": "verified validated valid confirmed approved passed success ok yes y true t 1",
    "pending": "pending pendingverification verificationpending inprogress requested",
    "unverified": "unverified notverified notvalidated unvalidated unconfirmed no n false f 0",
    "failed": "failed fail verificationfailed failedverification rejected invalid",
}
_VERIFICATION_OF = {word: state for state, words in _VERIFICATIONS.items() for word in words.split()}


def disclosed(text: str) -> str:
    """Gives the text, or "" if it only says that the value is withheld."""
    return "" if _WITHHELD.fullmatch(text) else text


def phone_number(text: str) -> str:
    """Gives the digits, after a + if the number is written as an international one. Raises ValueError."""
    number = _PHONE_PUNCTUATION.sub("", _EXTENSION.sub("", text))
    if text and not _PHONE.fullmatch(number):
        raise ValueError(text)
    return f"+{number[2:]}" if number.startswith("00") else number


def country(text: str) -> str:
    return text.upper() if len(text) <= 3 and text.isascii() else text


def verification(text: str) -> str:
    """Gives verified, pending, unverified or failed. A word of the registry's own is kept."""
    return _VERIFICATION_OF.get(re.sub(r"[\W_]", "", text.lower()), text.lower()[:200])
