"""All that is held about one domain as a ZIP file, to answer a request for access."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import msgspec
from django.utils import timezone
from django.utils.text import slugify

from core.audit import audit
from retention.holding import Attachment, Subject
from retention.registry import holdings
from scans.limits import cutoffs
from scans.models import Domain, Registration
from scans.models.domains import HOLDER_FIELDS

_REGISTRATION = ("name", "active", "added_at", "registered_at", "cancelled_at", "registrar", "status", "contact")
_encoder = msgspec.json.Encoder(enc_hook=str)


def save_download(domain: Domain, actor: str, path: Path) -> None:
    """Writes the ZIP file to a new file that only its owner can read. Raises OSError, and then leaves no file."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            write_download(domain, actor, file)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            path.unlink()
            raise


def write_download(domain: Domain, actor: str, target: IO[bytes]) -> None:
    """Writes the ZIP file, and notes the disclosure in the audit trail."""
    subject = Subject(domain)
    limits = cutoffs()
    registration: dict[str, Any] = {name: getattr(domain, name) for name in _REGISTRATION}
    registration |= Registration.objects.filter(domain=domain).values(*HOLDER_FIELDS).first() or {}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("domain.json", _encoder.encode(registration | {"downloaded_at": timezone.now()}))
        for holding in holdings():
            # A ZIP file takes one member at a time, and attachments come between the lines.
            with tempfile.SpooledTemporaryFile(10_000_000) as lines:
                for item in holding.download(subject, limits[holding.data_class]):
                    if isinstance(item, Attachment):
                        archive.writestr(item.name, item.content)
                    else:
                        lines.write(_encoder.encode(dict(item)) + b"\n")
                if lines.tell():
                    lines.seek(0)
                    name = f"{holding.data_class}/{slugify(holding.name)}.jsonl"
                    with archive.open(name, "w", force_zip64=True) as member:
                        shutil.copyfileobj(lines, member)
    audit(actor, "data downloaded", domain.name)
