"""The words by which a letter shows that a site which it names is not the one that it accuses."""

import re

IMITATED = "it is named as the imitated site"
REFERENCE = "it is given as a reference"

_IMITATES = (
    r"\b(?:imitat(?:es?|ing|ion of)|impersonat(?:es?|ing|ion of)|spoof(?:s|ing)|mimic(?:s|king)?|copies|copying"
    r"|clon(?:es|ing)|(?:cop(?:y|ies)|clone|replica|typosquat|look-?alike|version) of|(?:cloned|copied) from"
    r"|(?:pretend|claim)\w* to be(?: from)?|(?:pos|masquerad)(?:es?|ing) as|look(?:s|ing)? like|target(?:s|ing)"
    r"|(?:phishing|attacks?|campaign) (?:against|aimed at)|on behalf of|(?:customers|users|clients|owners?) of"
    r"|we represent|confused with|imitiert|imiteert|imite|kopie (?:von|van)|copie de)"
)
_LOCATOR = r"(?:at|on|via|under|from|here|hosted|using|is|are|see|and|in|with|unter|auf|op|sur|down|suspend|block)"
_RIGHT_AFTER_IMITATES = re.compile(rf"{_IMITATES}(?:,? (?!{_LOCATOR}\b)[\w'’&-]+){{0,5}},? ?[(<\[\"“']*$", re.I)
_ANY_IMITATES = re.compile(rf"{_IMITATES}|\bfake\b", re.I)
_SITE = r"(?:web ?)?(?:site|domain|page|homepage|brand|shop|store|portal|login|one|bank|company)"
_GENUINE = re.compile(
    rf"\b(?:(?:legitimate|legit|genuine|official|impersonated|imitated|targeted)(?: [\w'’-]+){{0,3}}?"
    rf"|(?:real|original)(?: \w+)? {_SITE}|(?:our|my)(?: own)? (?:{_SITE}|customer|client))"
    r"(?P<link>,? (?:which )?is(?: at| on)?| at|:|,)? ?[(<\[\"“']*$",
    re.I,
)
_GENUINE_AFTER = re.compile(
    r"[>)\]\"”']* ?(?:\(|- |is |, which is )(?:the |our |a )?(?:legit|genuine|real\b|official|victim|not affected"
    r"|being (?:imitated|impersonated|spoofed)|our (?:own|customer|client|site|website))"
    r"|(?:'s)? customers\b| belongs to (?:us|our)\b",
    re.I,
)
_REFERENCE = re.compile(
    r"(?:^\W*(?:(?:target|affected|spoofed) )?(?:brand|target|victim|original|ref(?:erences?)?|reporter|reported by"
    r"|screenshots?|analysis|ticket|contact)\s*:"
    r"|\b(?:more|further) (?:information|info|details),?(?: [\w,]+){0,3}:?"
    r"|\b(?:unsubscribe|privacy policy)[\w ]{0,20}:?"
    r"|\b(?:screenshots?|our (?:analysis|report|policy|ticket))(?: is| are)?(?: at| on|:))\s*[(<\[]*$",
    re.I,
)
_HACKED = re.compile(r"hacked|compromised|infected|defaced", re.I)
_ACCUSES = re.compile(
    r"\b(?:take ?down|suspend|block|report(?:ing)?|hosted (?:at|on)|malicious|fraudulent|phishing|fake|scam"
    r"|th(?:e|is) domain)(?: (?:the|this|these|domains?|names?|sites?|shops?|pages?|at|on))*:? ?[(\"“']*$",
    re.I,
)
_ACCUSED_AFTER = re.compile(
    r"[)\"”']* (?:is|are|hosts|serves|spreads)(?: \w+){0,3} (?:phishing|fake|malware|scam|fraud|hacked)", re.I
)
_CONJUNCTION = re.compile(r"[\s,;|>)\"']*(?:(?:and|or|also|as well as|&)\s+)*[(<\"']*", re.I)


def why_bystander(before: str, after: str) -> str:
    """Reads the words of its sentence around a name or URL. Returns "" unless they excuse it."""
    if _REFERENCE.search(before):
        return REFERENCE
    if _RIGHT_AFTER_IMITATES.search(before):
        return IMITATED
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
