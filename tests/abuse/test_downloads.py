import hashlib
import io
import zipfile
from dataclasses import dataclass, replace

import pytest
from django.utils import timezone

from abuse.models import Case
from abuse.suspicious.reporting import report_text
from classification.downloads import Download, describe
from scans import warc
from scans.models import Capture
from scans.probes.contract import Document
from tests.support.sites import BAKERY, Site, classify_and_finalise

URL = "http://a.test/invoice"
PROGRAM = b"MZ\x90\x00 inert bytes " * 100


def served(body, kind="application/octet-stream", *headers, url=URL, truncated=False):
    return Document(url, 200, (("Content-Type", kind), *headers), body, truncated=truncated)


def archive(member):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr(member, "inert")
    return data.getvalue()


@pytest.mark.parametrize(
    ("document", "kind"),
    [
        (served(PROGRAM, "text/html"), "Windows program"),
        (served(archive("AndroidManifest.xml")), "Android app"),
        (served(archive("a.txt"), "image/png"), "ZIP archive"),
        (served(b"%PDF-1.7", "application/pdf"), "PDF document"),
        (served(b"echo inert", "text/plain", url="http://a.test/Fix.PS1?x=1"), "script"),
        (served(b"<p>a", "text/html", ("Content-Disposition", "attachment")), "unknown, served as text/html"),
        (served(b"\1\2\0"), "unknown, served as application/octet-stream"),
        (served(b"MZ motorcycles for sale", "text/html"), None),
        (served(b"\x89PNG\r\n", "image/png"), None),
        (served(b"let a", "application/javascript"), None),
        (served(b"Hello", "text/plain", url="http://example.sh/"), None),
        (served(b""), None),
    ],
)
def test_the_type_goes_by_the_bytes_first(document, kind):
    found = describe(document)
    assert (found.type if found else None) == kind


def test_a_file_that_was_cut_short_has_no_hash():
    announced = served(PROGRAM, "a/b", ("Content-Length", "9000000"), truncated=True)
    assert describe(announced) == Download("Windows program", 9_000_000, None)
    assert describe(served(PROGRAM, truncated=True)) == Download("Windows program", None, None)


@dataclass(frozen=True)
class WithProgram(Site):
    def documents(self, name):
        return [super().documents(name)[0], served(PROGRAM)]


def test_a_case_describes_a_reported_download_and_never_serves_it(scan_site, admin_client):
    scan_site("a.test", BAKERY)
    report_text(URL, "feed")
    classify_and_finalise({"a.test": WithProgram(BAKERY, others={URL: ""})})
    case = Case.objects.get()
    text = admin_client.get(f"/admin/abuse/case/{case.pk}/change/").text
    assert all(each in text for each in ("Windows program", "1,700 bytes", hashlib.sha256(PROGRAM).hexdigest()))
    page = case.pages.get(url=URL)
    for view in ("", "source/"):
        assert b"inert" not in admin_client.get(f"/admin/abuse/case/pages/{page.pk}/{view}").content


def test_a_stored_program_is_described_in_place_of_its_bytes(scan_site, admin_client):
    domain = scan_site("a.test", BAKERY)
    stored = replace(served(PROGRAM), fetched_at=timezone.now().timestamp())
    warc.index(warc.write_file([warc.DomainDocument(domain.pk, domain.name, stored)]))
    reply = admin_client.get(f"/admin/scans/domain/{domain.pk}/content/{Capture.objects.get(url=URL).pk}/")
    assert hashlib.sha256(PROGRAM).hexdigest() in reply.text
    assert b"inert" not in reply.content and "Content-Disposition" not in reply
