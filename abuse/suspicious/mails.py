"""Finds what a mail reports: in an XARF attachment if it has one, or else in its text, forwarded mail and lists."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from email.message import Message

from abuse.suspicious import mime
from abuse.suspicious.indicators import Entry, Indicator
from abuse.suspicious.letters import Letter, sites_of_mailboxes
from abuse.suspicious.threats import abuse_of
from abuse.suspicious.xarf import is_xarf, read_old_xarf, read_xarf
from scans.importers.rows import Unreadable

ListReader = Callable[[bytes], Iterable[Indicator]]

_MAX_DEPTH = 20
_MAX_LISTS = 10
_LIST_ENDINGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx")
_LOG_NAMES = re.compile(r"log|header|whois", re.I)


class MailReader:
    """Reads one mail. Raises Unreadable."""

    def __init__(self, message: Message) -> None:
        addresses = (mime.header(message, name) for name in ("From", "Reply-To", "Sender", "To", "Cc"))
        self._letter = Letter(own_sites=set().union(*map(sites_of_mailboxes, addresses)))
        self._xarf: list[Entry] = []
        self._lists: list[tuple[str, bytes]] = []
        self._subject = mime.header(message, "Subject")
        self._read(message, 0, is_forwarded=False)

    def entries(self, read_list: ListReader) -> Iterator[Entry | Indicator]:
        if self._xarf:
            yield from self._xarf
            return
        if len(self._lists) > _MAX_LISTS:
            raise Unreadable(f"The mail has over {_MAX_LISTS} lists attached.")
        for name, data in self._lists:
            try:
                yield from read_list(data)
            except Unreadable as error:
                yield Entry(name, left_out=f"the attachment cannot be read. {error}")
        self._letter.read_subject(self._subject)
        threat = abuse_of(re.sub(r"\S+\.\S+|(?i:other|spam)", "", self._subject))
        for mention in self._letter.weigh():
            yield mention.entry(threat)

    def _read(self, part: Message, depth: int, *, is_forwarded: bool) -> None:
        if depth > _MAX_DEPTH:
            raise Unreadable("The mail's parts are nested too deeply.")
        kind = part.get_content_type()
        name = (part.get_filename() or "").lower()
        inner = mime.children(part)
        if kind == "message/feedback-report":  # RFC 5965
            urls = (url for fields in inner for url in fields.get_all("Reported-URI", []))
            self._letter.read("\n".join(map(str, urls)))
        elif kind == "message/rfc822" or name.endswith(".eml"):
            for each in inner or [mime.parse(mime.content(part))]:
                self._letter.own_sites |= sites_of_mailboxes(mime.header(each, "From"))
                self._read(each, depth + 1, is_forwarded=True)
        elif kind == "multipart/alternative":
            self._read_alternatives(inner, depth, is_forwarded)
        elif inner:
            for each in inner:
                self._read(each, depth + 1, is_forwarded=is_forwarded)
        elif not is_forwarded and self._read_xarf(part):
            return
        elif name.endswith(_LIST_ENDINGS) or kind in ("text/csv", "application/json"):
            if not is_forwarded and not _LOG_NAMES.search(name):
                self._lists.append((name, mime.content(part)))
        elif kind in ("text/plain", "text/html") and not name:  # an attached page is full of its victim's links
            self._letter.read(mime.text_of(part), is_forwarded=is_forwarded)

    def _read_alternatives(self, parts: list[Message], depth: int, is_forwarded: bool) -> None:
        """Reads the HTML, which has the links whole and true, and then whatever only the plain text names."""
        plain = [each for each in parts if each.get_content_type() == "text/plain"]
        start = len(self._letter.mentions)
        for each in parts:
            if each not in plain:
                self._read(each, depth + 1, is_forwarded=is_forwarded)
        known = {each.indicator.host for each in self._letter.mentions[start:]}
        for each in plain:
            self._letter.read(mime.text_of(each), is_forwarded=is_forwarded, known_hosts=known)

    def _read_xarf(self, part: Message) -> bool:
        """Takes the part if it is XARF, and says whether it was."""
        if part.get_content_maintype() not in ("text", "application") or part.get_content_type() == "text/html":
            return False
        text = mime.text_of(part).lstrip("\ufeff \n")
        try:
            item = json.loads(text) if text.startswith("{") else {}
        except (ValueError, RecursionError):
            return False
        entry = read_xarf(item) if is_xarf(item) else read_old_xarf(text)
        if entry:
            self._xarf.append(entry)
        return entry is not None
