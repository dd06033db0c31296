"""Gives the URLs of migrated cases their fingerprints. They must be made by today's code, so no migration does it."""

from typing import Any

from classification.inputs import Page
from classification.pages.fingerprint import fingerprint
from scans.probes.contract import Document


def add_fingerprints(apps: Any = None, using: str = "default", plan: Any = None, **_: Any) -> None:
    """Runs after `migrate`, on the tables as that has left them."""
    if not plan or "caseurl" not in apps.all_models.get("abuse", ()):
        return
    urls = apps.get_model("abuse", "CaseUrl").objects.using(using).filter(fingerprint="", state="up")
    pages = apps.get_model("abuse", "EvidencePage").objects.using(using).filter(case_url__in=urls, status__isnull=False)
    for pk in list(pages.exclude(source="attached").order_by("pk").values_list("pk", flat=True)):
        for page in pages.filter(pk=pk):  # none if its URL has got one from an earlier page
            document = Document(page.url, page.status, (("Content-Type", page.content_type),), bytes(page.body))
            urls.filter(pk=page.case_url_id).update(fingerprint=fingerprint(Page(document).outline) or "")
