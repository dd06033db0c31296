"""Opens a mail from a stranger, and gives its headers and parts as text."""

import codecs
import email
import re
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.parser import BytesHeaderParser

from lxml import etree, html

from core.text import clean, clean_lines
from scans.importers.rows import Unreadable

MAX_BYTES = 25 * 2**20
_MAX_PARTS = 500
_MAX_HEADER = 4000
_MAX_HTML = 5 * 2**20
_FIRST_HEADERS = re.compile(r"(?:From \S+ .*\n)?(?:[A-Za-z][\w-]*:(?!//).*\n(?:[ \t].*\n)*)+")
_SECOND_HEADER = re.compile(r"^(subject|to|date|received|message-id|mime-version|content-type):", re.I | re.M)
_PART_HEADER = re.compile(r"^content-(?:type|disposition):.*(?:\n[ \t].*)*", re.I | re.M)
_BLOCKS = ("p", "div", "br", "tr", "li", "h1", "h2", "h3", "h4", "blockquote", "table", "pre", "hr")


def is_mail(start: str) -> bool:
    headers = _FIRST_HEADERS.match(start)
    return bool(headers and re.search(r"^from:", headers[0], re.I | re.M) and _SECOND_HEADER.search(headers[0]))


def with_blank_line(text: str) -> str:
    """Puts in the blank line after the headers, which a pasted mail may have lost."""
    headers = _FIRST_HEADERS.match(text)
    is_missing = headers and re.match(r"h[tx]{2}ps?:", text[headers.end() : headers.end() + 6], re.I)
    return f"{headers[0]}\n{text[headers.end() :]}" if headers and is_missing else text


def parse(source: bytes | str) -> Message:
    """Parses a mail. Raises Unreadable for one that would keep the parser busy."""
    text = source if isinstance(source, str) else source.decode("ascii", "surrogateescape")
    if len(text) > MAX_BYTES:
        raise Unreadable(f"The mail is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    part_headers = _PART_HEADER.findall(text)
    if len(part_headers) > _MAX_PARTS or text.count("\n--") > 20 * _MAX_PARTS or text.count("\n") > 1_000_000:
        raise Unreadable("The mail has too many parts or lines.")
    if any(len(each) > _MAX_HEADER for each in part_headers):
        raise Unreadable("The mail has a header that is too long.")
    try:
        return email.message_from_string(text)
    except (RecursionError, ValueError, LookupError):
        raise Unreadable("The mail's structure cannot be read.") from None


def parse_headers(source: bytes) -> Message:
    return BytesHeaderParser().parsebytes(source)


def header(message: Message, name: str) -> str:
    """Returns a header as one line of text, or "" if it is missing."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = str(raw)[:_MAX_HEADER].encode(errors="surrogateescape").decode(errors="replace")
    with suppress(MessageError, ValueError, LookupError):
        text = str(make_header(decode_header(text)))
    return clean(" ".join(text.split()))


def children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [each for each in payload if isinstance(each, Message)]


def content(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def text_of(part: Message) -> str:
    """Returns a part's text. In that of HTML, each link's target follows it in angle brackets."""
    is_encoded = header(part, "Content-Transfer-Encoding").lower() in ("base64", "quoted-printable")
    try:
        charset = codecs.lookup(part.get_content_charset() or "utf-8").name
        if charset in ("punycode", "idna"):  # no mail is written in these, and they take quadratic time
            charset = "utf-8"
        text = content(part).decode(charset, "replace") if is_encoded else _unencoded(part, charset)
    except (LookupError, ValueError):
        text = content(part).decode(errors="replace")
    text = text.replace("\r\n", "\n").encode(errors="replace").decode()
    if part.get_content_type() == "text/html":
        return _html_to_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return re.sub(r"(?<!^--) \n(?:>+ ?)?", joint, text, flags=re.M)
    return text


def readable_text(message: Message, limit: int) -> str:
    """Returns what a person would read in the mail, with the names of its attachments."""
    pieces = []
    waiting = [message]
    while waiting:
        part = waiting.pop()
        inner = children(part)
        if part.get_content_type() == "multipart/alternative":
            inner = inner[-1:]
        elif part.get_content_type() == "message/rfc822" and inner:
            pieces.append(f"[Attached mail]\nFrom: {header(inner[0], 'From')}\nSubject: {header(inner[0], 'Subject')}")
        elif not inner and (name := part.get_filename()):
            pieces.append(f"[Attachment, not kept: {name[:200]}]")
        elif part.get_content_type() in ("text/plain", "text/html"):
            pieces.append(text_of(part).strip())
        waiting += reversed(inner)
    text = "\n\n".join(filter(None, pieces))
    return clean_lines(text, limit) + ("\n[The rest is not kept.]" if len(text) > limit else "")


def _unencoded(part: Message, charset: str) -> str:
    """Decodes the raw bytes of a mail from a mailbox. One from a file is text already, and stays so."""
    payload = str(vars(part)["_payload"])  # get_payload() would decode it as ASCII where no charset is named
    try:
        return payload.encode("ascii", "surrogateescape").decode(charset, "replace")
    except UnicodeEncodeError:
        return payload


def _html_to_text(source: str) -> str:
    if len(source) > _MAX_HTML:
        raise Unreadable(f"The mail has over {_MAX_HTML // 2**20} MiB of HTML.")
    try:
        root = html.document_fromstring(source.encode(), html.HTMLParser(encoding="utf-8", remove_comments=True))
    except etree.LxmlError:
        return ""
    etree.strip_elements(root, "head", "script", "style", with_tail=False)
    pieces = []
    in_pre = 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        is_start = event == "start"
        if element.tag == "pre":
            in_pre += 1 if is_start else -1
        if is_start and "signature" in f"{element.get('class')} {element.get('id')}".lower():
            pieces.append("\n--\n")
        target = (element.get("href") or element.get("action") or "").strip()
        if not is_start and target.lower().startswith(("http://", "https://")):
            pieces.append(f" <{re.sub(r'[<> ]', _percent, target)}> ")
        if element.tag in _BLOCKS and (is_start or element.tag != "br"):
            pieces.append("\n")
        elif element.tag in ("td", "th"):
            pieces.append(" ")
        text = (element.text if is_start else element.tail) or ""
        pieces.append(text if in_pre else re.sub(r"\s+", " ", text))
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _percent(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"
