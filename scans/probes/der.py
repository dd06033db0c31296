"""Splits DER (X.690) into its elements, and decodes the few kinds of value that a certificate's summary needs.

`cryptography` refuses a whole certificate for one oddity that TLS clients accept, and pyOpenSSL gives no extensions.
Everything here raises ValueError for what it cannot read.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

_OID, _UTC_TIME, _GENERALIZED_TIME = 0x06, 0x17, 0x18
_UTF8_STRING, _UNIVERSAL_STRING, _BMP_STRING = 0x0C, 0x1C, 0x1E
_ENCODINGS = {_UTF8_STRING: "utf-8", _UNIVERSAL_STRING: "utf-32-be", _BMP_STRING: "utf-16-be"}
_LONGEST_OID = 100  # bytes


@dataclass(frozen=True, slots=True)
class Element:
    tag: int
    content: bytes
    encoded: bytes  # with its tag and length

    def children(self) -> list["Element"]:
        return elements(self.content)

    def as_oid(self) -> str:
        if self.tag != _OID or not 0 < len(self.content) <= _LONGEST_OID or self.content[-1] & 0x80:
            raise ValueError("not an object identifier")
        numbers, number = [], 0
        for byte in self.content:
            number = number << 7 | byte & 0x7F
            if not byte & 0x80:
                numbers.append(number)
                number = 0
        root = min(numbers[0] // 40, 2)
        return ".".join(map(str, [root, numbers[0] - 40 * root, *numbers[1:]]))

    def as_text(self) -> str:
        """Decodes any string type. Authorities have put both UTF-8 and Latin-1 into the old 8-bit ones."""
        if encoding := _ENCODINGS.get(self.tag):
            return self.content.decode(encoding, "replace")
        try:
            return self.content.decode()
        except UnicodeDecodeError:
            return self.content.decode("latin-1")

    def as_time(self) -> datetime:
        text = self.content.decode("ascii")
        if self.tag == _UTC_TIME:
            text = ("19" if text >= "50" else "20") + text
        if self.tag not in (_UTC_TIME, _GENERALIZED_TIME) or len(text) != 15 or not text[:14].isdigit():
            raise ValueError("not a time")
        return datetime.fromisoformat(f"{text[:8]}T{text[8:]}").replace(tzinfo=UTC)


def elements(data: bytes) -> list[Element]:
    """Reads the elements that follow one another in `data`."""
    found, start = [], 0
    while start < len(data):
        tag, length = data[start : start + 2]
        content = start + 2
        if length & 0x80:
            content += length & 0x7F
            length = int.from_bytes(data[start + 2 : content])
        end = content + length
        if end > len(data):
            raise ValueError("an element is cut off")
        found.append(Element(tag, data[content:end], data[start:end]))
        start = end
    return found


def sequence(data: bytes) -> list[Element]:
    """Reads the members of the one sequence that `data` holds."""
    [outer] = elements(data)
    return outer.children()
