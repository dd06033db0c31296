"""Tells a file that a browser would save from a page, and describes it without opening or running it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from scans.probes.contract import Document
from scans.probes.text import clean
from scans.probes.web import markup

# By a file's first bytes, since the server's word for it is the sender's.
_SIGNATURES = {
    re.compile(pattern, re.S): name
    for pattern, name in (
        (rb"MZ.{0,62}\x00", "Windows program"),
        (rb"\x7fELF", "Linux program"),
        (rb"\xcf\xfa\xed\xfe|\xce\xfa\xed\xfe|\xca\xfe\xba\xbe", "macOS or Java program"),
        (rb"L\x00\x00\x00\x01\x14\x02\x00", "Windows shortcut"),
        (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Office document or Windows installer"),
        (rb"PK\x03\x04", "ZIP archive"),
        (rb"Rar!\x1a\x07", "RAR archive"),
        (rb"7z\xbc\xaf\x27\x1c", "7-Zip archive"),
        (rb"\x1f\x8b\x08", "gzip archive"),
        (rb"MSCF\x00", "Windows cabinet"),
        (rb".{32769}CD001", "disk image"),
        (rb"%PDF-", "PDF document"),
        (rb"\{\\rtf", "RTF document"),
        (rb"#! ?/", "script"),
    )
}
# A ZIP archive's members are named in plain bytes, so nothing needs unpacking.
_ZIP_MEMBERS = {
    b"AndroidManifest.xml": "Android app",
    b"[Content_Types].xml": "Office document",
    b"META-INF/MANIFEST.MF": "Java program",
}
_SCRIPT_SUFFIXES = frozenset({".bat", ".cmd", ".hta", ".jse", ".ps1", ".sh", ".vbe", ".vbs", ".wsf"})
_SHOWN_TYPES = re.compile(r"(?:text|image|font|audio|video)/|application/[\w.+-]*(?:json|xml|script|font|wasm)", re.I)


@dataclass(frozen=True, slots=True)
class Download:
    type: str
    size: int | None  # in bytes; None if the scan stopped reading and the server did not say
    sha256: str | None  # None if the scan stopped reading: the hash of a part would match nothing

    def in_words(self) -> str:
        size = "not known" if self.size is None else f"{self.size:,} bytes"
        return (
            "This file may be harmful, so it cannot be fetched from here.\n\n"
            f"Type: {self.type}\nSize: {size}\nSHA-256: {self.sha256 or 'not known: only its start was read'}\n"
        )


def download_type(document: Document) -> str | None:
    """Names the kind of file, or returns None for a page or anything else that a browser shows."""
    body, declared = document.body, document.header("content-type")
    if not body:
        return None
    name = next((name for signature, name in _SIGNATURES.items() if signature.match(body)), None)
    if name == "ZIP archive":
        return next((kind for member, kind in _ZIP_MEMBERS.items() if member in body), name)
    if name:
        return name
    is_attachment = document.header("content-disposition").strip().lower().startswith("attachment")
    if markup.is_html(declared, body) and not is_attachment:
        return None
    if PurePosixPath(unquote(urlsplit(document.url).path)).suffix.lower() in _SCRIPT_SUFFIXES:
        return "script"
    is_shown = _SHOWN_TYPES.match(declared) if declared else b"\0" not in body[:1024]
    if is_shown and not is_attachment:
        return None
    return f"unknown, served as {clean(declared, 100)}" if declared else "unknown"


def describe(document: Document) -> Download | None:
    if not (kind := download_type(document)):
        return None
    if not document.truncated:
        return Download(kind, len(document.body), hashlib.sha256(document.body).hexdigest())
    length = document.header("content-length").strip()
    is_its_size = re.fullmatch("[0-9]{1,15}", length) and not document.header("content-encoding")
    return Download(kind, int(length) if is_its_size else None, None)
