"""Reads the text of a mail, and tells the sites that it reports from those of its writer and of victims."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from abuse.suspicious import cues, phrases
from abuse.suspicious.prose import LINK_TEXT, Mention, find_mentions, starts_with_indicator
from abuse.suspicious.signatures import SIGNATURE, Signature
from scans.importers.rows import Unreadable
from scans.probes.names import site_of

MAX_TEXT = 2**20
OWN = "it is the sender's or recipient's own site"
IN_PASSING = "it is named only in passing"

_QUOTE_MARKS = re.compile(r"^(?:> ?)+")
_HEADER = re.compile(
    r"\*?(?P<name>from|von|van|de|sender|reply-to|return-path|to|cc|received(-spf)?|message-id|in-reply-to"
    r"|(arc-)?authentication-results|dkim-signature|delivered-to|list-[\w-]+|x-[\w-]+) ?:",
    re.I,
)
_SENDER_HEADERS = ("from", "von", "van", "de")
_MAILBOX_HOST = re.compile(r"@([\w-]+(?:\.[\w-]+)+)")
_IN_ANGLE_BRACKETS = re.compile(r"<h[tx]{2}ps?://[^<>\s]+(?:[ \t]*\n[ \t]*[^<>\s]+){1,20}>", re.I)
_ENDS_IN_URL = re.compile(r"h[tx]{2}ps?\W{3,5}\w\S*[^\s.,;>)]$", re.I)
_REST_OF_URL = re.compile(r"[\w.~%+-]*[/=&?%][^\s:]*|[\w-]+\.(php|html?|aspx?)\.?")
_WRAPPED_AT = range(64, 81)
_ABUSE_WORDS = re.compile(phrases.ABUSE, re.I)


def sites_of_mailboxes(text: str) -> set[str]:
    return {site_of(host.lower()) for host in _MAILBOX_HOST.findall(text[:4000])}


def _lines(text: str) -> list[str]:
    """Splits the text, without quote marks, and mends the URLs that a mail program broke over lines."""
    text = "\n".join(_QUOTE_MARKS.sub("", line).rstrip() for line in text.splitlines())
    text = _IN_ANGLE_BRACKETS.sub(lambda url: "".join(url[0].split()), text)
    lines: list[str] = []
    is_cut = False
    for line in text.split("\n"):
        continues = is_cut and bool(_REST_OF_URL.fullmatch(line)) and not starts_with_indicator(line)
        lines.append(lines.pop() + line if continues else line)
        is_cut = len(line) in _WRAPPED_AT and (continues or bool(_ENDS_IN_URL.search(line)))
    return lines


@dataclass
class Letter:
    """Collects the mentions in the parts of one mail."""

    own_sites: set[str] = field(default_factory=set)
    mentions: list[Mention] = field(default_factory=list)
    _length: int = 0
    _speaks_of_abuse: bool = False

    def read(self, text: str, *, is_forwarded: bool = False, known_hosts: Iterable[str] = ()) -> None:
        """Adds a text's mentions, except those of `known_hosts`. Raises Unreadable."""
        self._length += len(text)
        if self._length > MAX_TEXT:
            raise Unreadable(f"The mail has over {MAX_TEXT:,} characters of text. Send a long list as an attachment.")
        self._speaks_of_abuse |= is_forwarded or bool(_ABUSE_WORDS.search(text))
        known = set(known_hosts)
        self.mentions += [each for each in self._walk(text, is_forwarded) if each.indicator.host not in known]

    def read_subject(self, subject: str) -> None:
        """Adds what only the subject names. It is often cut short, so the text's URL is the better one."""
        known = {site_of(each.indicator.host) for each in self.mentions}
        self._speaks_of_abuse |= bool(_ABUSE_WORDS.search(subject))
        for mention in find_mentions(subject):
            if site_of(mention.indicator.host) not in known:
                mention.is_firm = bool(mention.indicator.url)
                self.mentions.append(mention)

    def _walk(self, text: str, is_forwarded: bool) -> Iterator[Mention]:
        signature = Signature()
        in_header = False
        lead_in = ""
        for line in _lines(text):
            if header := _HEADER.match(line):
                in_header = True
                if header["name"].lower() in _SENDER_HEADERS:
                    self.own_sites |= sites_of_mailboxes(line)
                    is_forwarded = self._speaks_of_abuse = True
                    signature = Signature()
                continue
            in_header = in_header and line[:1].isspace()
            line = line.strip()
            if in_header:
                continue
            found = find_mentions(line, lead_in)
            signature.read(line, found, is_forwarded=is_forwarded)
            yield from found
            if line or not lead_in.endswith(":"):
                lead_in = "" if found else line

    def weigh(self) -> list[Mention]:
        """Returns the mentions, with a reason on each bystander."""
        shown = {site_of(each.indicator.host) for each in self.mentions if each.left_out == LINK_TEXT}
        imitated = {site_of(each.indicator.host) for each in self.mentions if each.left_out == cues.IMITATED}
        for each in self.mentions:
            site = site_of(each.indicator.host)
            has_path = each.indicator.has_path
            if each.left_out == SIGNATURE and site in self.own_sites and not has_path:
                each.is_last_resort = False
            if each.left_out or each.is_defanged:
                continue
            if site in imitated and not has_path:
                each.left_out = cues.IMITATED
            elif site in self.own_sites or site in shown:
                each.left_out = OWN if site in self.own_sites else cues.IMITATED
                # A holder may report their own hacked site, and a phisher may write from the phishing domain.
                each.is_last_resort = has_path and self._speaks_of_abuse
        if any(each.is_firm and not each.left_out for each in self.mentions):
            for each in self.mentions:
                if not each.is_firm and not each.left_out:
                    each.left_out = IN_PASSING
        elif all(each.left_out for each in self.mentions):
            spare = [each for each in self.mentions if each.is_last_resort]
            for each in [each for each in spare if each.left_out == OWN] or spare:
                each.left_out = ""
        return self.mentions
