"""Evidence that an analyst adds to a case. It is kept, shown and purged as a stored page is."""

import codecs

from django.db import transaction
from django.utils import timezone

from abuse.history import add_event
from abuse.lifecycle import lock_cases
from abuse.models import Case, CaseUrl, EvidencePage
from abuse.models.case_items import UrlState
from core.audit import audit
from scans.probes.text import clean
from scans.probes.web import markup

MAX_BYTES = 10 * 2**20
MAX_FILES = 20  # of one case
TOO_LARGE = f"The file is larger than {MAX_BYTES // 2**20} MB."
_IMAGES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


class NotAttached(Exception):
    """The message tells the analyst why."""


def _content_type(name: str, body: bytes) -> str:
    """Goes by the bytes, since the browser's word for the type rests on the file's name."""
    if image := next((kind for start, kind in _IMAGES.items() if body.startswith(start)), None):
        return image
    if body.startswith(b"RIFF") and body[8:12] == b"WEBP":
        return "image/webp"
    is_utf_16 = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if body.startswith(b"%PDF") or (b"\0" in body and not is_utf_16):
        raise NotAttached("Only a saved page, a text, or a PNG, JPEG, GIF or WebP image can be shown safely.")
    is_html = name.lower().endswith((".html", ".htm", ".xhtml")) or markup.is_html("", body)
    return "text/html" if is_html else "text/plain"


@transaction.atomic
def attach(case: Case, name: str, body: bytes, actor: str, url: CaseUrl | None = None, note: str = "") -> EvidencePage:
    """Stores a file as evidence of one of the case's URLs, or of the whole case. Raises NotAttached."""
    if len(body) > MAX_BYTES:
        raise NotAttached(TOO_LARGE)
    content_type = _content_type(name, body)
    lock_cases(Case.objects.all(), [case.pk])
    attached = case.pages.filter(source=EvidencePage.Source.ATTACHED)
    if same := attached.filter(case_url=url, body=body).first():
        return same
    if attached.count() >= MAX_FILES:
        raise NotAttached(f"A case holds at most {MAX_FILES} files.")
    if url and case.is_live:
        # Our 404 no longer shows that nothing is there, since a kit may hide from crawlers.
        never_seen = CaseUrl.objects.filter(pk=url.pk, state=UrlState.GONE, seen_up_at=None)
        never_seen.update(state=UrlState.UNKNOWN, gone_at=None)
    add_event([case], "Attached evidence.", actor=actor)
    audit(actor, "evidence attached", f"case {case.pk}")
    return EvidencePage.objects.create(
        case=case,
        case_url=url,
        collected_at=timezone.now(),
        source=EvidencePage.Source.ATTACHED,
        url=url.url if url else f"http://{case.domain.name}/",
        content_type=content_type,
        body=body,
        title=clean(name, 200),
        reasons=[f"{actor}: {clean(note, 2000)}"] if note else [],  # it may quote the page
    )
