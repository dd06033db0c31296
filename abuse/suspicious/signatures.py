"""Tells the links in a letter's signature or footer from those that its writer reports."""

import re
from dataclasses import dataclass

from abuse.suspicious import phrases
from abuse.suspicious.prose import Mention

SIGNATURE = "it is in a signature or footer"

_MAX_WORDS_IN_NAME = 4
_CLOSING = re.compile(rf"--|_{{5,}}|{phrases.CLOSING}", re.I)
_AFTER_SIGNATURE = re.compile(
    rf"p\.? ?s\b|{phrases.QUOTED_MAIL}|\W*(evidence|indicators|iocs?|urls|domains)\W*$"
    r"|(reported|malicious|phishing|affected|abusive) (url|domain|site|page)s?\b",
    re.I,
)
_AFTERTHOUGHT = re.compile(rf"\b(?:{phrases.AFTERTHOUGHT}|{phrases.ABUSIVE}[ -]?(?:{phrases.SITE}|url|link)\b)", re.I)
_URL_LABEL = re.compile(r"(url|link|lien):", re.I)  # some signatures have one too
_FOOTER_LINK = re.compile(
    r"\b(privacy|unsubscribe|terms|imprint|legal|help|contact|about us|facebook|twitter|linkedin|instagram|youtube"
    r"|impressum|datenschutz|abbestellen|kontakt|afmelden|uitschrijven|voorwaarden|confidentialité|désabonner)\b",
    re.I,
)


def ends_a_letter(line: str) -> bool:
    return bool(_CLOSING.fullmatch(line.strip().rstrip(",.! ")))


@dataclass
class Signature:
    """Follows one letter, line by line."""

    has_begun: bool = False
    has_name: bool = False  # until then, a "Thanks" or a rule may be in the middle of the letter

    def read(self, line: str, found: list[Mention], *, is_forwarded: bool) -> None:
        """Leaves out those of a line's mentions that belong to the signature or footer."""
        if ends_a_letter(line):
            self.has_name &= self.has_begun
            self.has_begun = True
        elif _AFTER_SIGNATURE.match(line) or (line.endswith(":") and _AFTERTHOUGHT.search(line)):
            self.has_begun = False
        elif line and not found and not line.endswith(":"):
            self.has_name |= len(line.split()) <= _MAX_WORDS_IN_NAME
        for mention in found:
            if not mention.is_defanged and not mention.left_out:
                self._judge(mention, is_forwarded)

    def _judge(self, mention: Mention, is_forwarded: bool) -> None:
        is_footer_link = bool(_FOOTER_LINK.search(f"{mention.label[-30:]} {mention.indicator.url}"))
        is_signed = self.has_begun and not _AFTERTHOUGHT.search(mention.label)
        if is_signed or (is_forwarded and is_footer_link):
            is_labelled = bool(_URL_LABEL.fullmatch(mention.label))
            mention.left_out = SIGNATURE
            mention.is_last_resort = is_forwarded or ((is_labelled or not self.has_name) and not is_footer_link)
