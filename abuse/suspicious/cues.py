"""The words by which a letter shows that a site which it names is not the one that it accuses."""

import re

from abuse.suspicious import phrases
from abuse.suspicious.indicators import Indicator
from scans.probes.names import site_of

IMITATED = "it is named as the imitated site"
REFERENCE = "it is given as a reference"

_RIGHT_AFTER_IMITATES = re.compile(
    rf"{phrases.IMITATES}(?P<whom>(?:,? (?!{phrases.LOCATOR}\b)[\w'’&-]+){{0,5}}),? ?[(<\[\"“„«']*$", re.I
)
_KIND_OF_SITE = re.compile(r"(seite|site|page|domain|shop|portal|login|marke)$", re.I)  # German nouns have capitals
_ANY_IMITATES = re.compile(rf"{phrases.IMITATES}|\bfake\b", re.I)
_GENUINE = re.compile(rf"\b{phrases.GENUINE}(?P<link>,? {phrases.IS_AT}|:|,)? ?[(<\[\"“„«']*$", re.I)
_GENUINE_AFTER = re.compile(
    r"[>)\]\"”']* ?(?:\(|- |is |, which is )(?:the |our |a )?(?:legit|genuine|real\b|official|victim|not affected"
    r"|being (?:imitated|impersonated|spoofed)|our (?:own|customer|client|site|website))"
    r"|(?:'s)? customers\b| belongs to (?:us|our)\b"
    rf"|[>)\]\"”']* {phrases.IS_IMITATED}(?:,|$)",
    re.I,
)
_REFERENCE = re.compile(
    r"(?:^\W*(?:(?:target|affected|spoofed) )?(?:brand|target|victim|original|ref(?:erences?)?|reporter|reported by"
    r"|screenshots?|analysis|ticket|contact)\s*:"
    rf"|\b{phrases.MORE_INFORMATION},?(?: [\w,]+){{0,3}}:?"
    r"|\b(?:unsubscribe|privacy policy)[\w ]{0,20}:?"
    r"|\b(?:screenshots?|our (?:analysis|report|policy|ticket))(?: is| are)?(?: at| on|:))\s*[(<\[]*$",
    re.I,
)
_HACKED = re.compile(phrases.HACKED, re.I)
_ACCUSES = re.compile(
    rf"\b(?:{phrases.TAKE_DOWN}|{phrases.ABUSIVE})"
    rf"(?:[ -]?(?:the|this|these|names?|{phrases.SITE}s?|at|on))*:? ?[(\"“„«']*$",
    re.I,
)
_ACCUSED_AFTER = re.compile(
    r"[)\"”']* (?:is|are|hosts|serves|spreads)(?: \w+){0,3} (?:phishing|fake|malware|scam|fraud|hacked)", re.I
)
_CONJUNCTION = re.compile(r"[\s,;|>)\"']*(?:(?:and|or|also|as well as|&|und|oder|en|et|ou)\s+)*[(<\"']*", re.I)


def _is_another_than(whom: str, found: Indicator, before: str) -> bool:
    """Tells whether the victim has been named already, as in "imitates Brand Bank https://other.test/login"."""
    last_word = whom.rpartition(" ")[2]
    if not found.has_path or before.endswith("(") or not (last_word[:1].isupper() or last_word == "customers"):
        return False
    is_kind_of_site = _KIND_OF_SITE.search(last_word)
    return not is_kind_of_site and site_of(found.host).partition(".")[0] not in whom.lower().replace(" ", "")


def why_bystander(found: Indicator, before: str, after: str) -> str:
    """Reads the words of its sentence around a name or URL. Returns "" unless they excuse it."""
    if _REFERENCE.search(before):
        return REFERENCE
    if imitates := _RIGHT_AFTER_IMITATES.search(before):
        return "" if _is_another_than(imitates["whom"], found, before) else IMITATED
    if _HACKED.search(before + after):  # a real site, and yet the place of the abuse
        return ""
    if genuine := _GENUINE.search(before):
        # In "a copy of our site is at X", X is the copy.
        is_the_copy = genuine["link"] not in (None, ",") and _ANY_IMITATES.search(before[: genuine.start()][-30:])
        return "" if is_the_copy else IMITATED
    return IMITATED if _GENUINE_AFTER.match(after) else ""


def is_accused(before: str, after: str) -> bool:
    return bool(_ACCUSES.search(before) or _ACCUSED_AFTER.match(after))


def only_joins(text: str) -> bool:
    """Does the text between two names make them items of one list?"""
    return bool(_CONJUNCTION.fullmatch(text))
