import base64

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from abuse import attachments
from abuse.models import Case, EvidencePage

pytestmark = pytest.mark.same_on_postgresql

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
HOSTILE = '<p>Log in, Søren</p><script>alert(1)</script><img src="http://kit.test/x" onerror="alert(1)">'


@pytest.fixture
def attach(scan_site, admin_client):
    scan_site("a.test")
    case = Case.objects.get()

    def attach(name, body):
        form = {"file": SimpleUploadedFile(name, body), "url": case.urls.get().pk, "note": "<b>From the reporter"}
        return admin_client.post(f"/admin/abuse/case/{case.pk}/attach/", form, follow=True)

    return attach


def test_files_are_shown_as_safely_as_a_stored_page(attach, admin_client):
    files = [
        ("kit.html", HOSTILE.encode(), "Log in, Søren"),
        ("kit.htm", HOSTILE.encode("utf-16"), "Log in, Søren"),
        ("kit.svg", b'<svg onload="alert(1)"/>', "&lt;svg"),
        ("shot.html", PNG, f"data:image/png;base64,{base64.b64encode(PNG).decode()}"),
    ]
    for name, body, expected in files:
        page = attach(name, body)
        assert page.context["shown"].title == name and "&lt;b&gt;From the reporter" in page.text
        shown = admin_client.get(f"/admin/abuse/case/pages/{page.context['shown'].pk}/")
        assert shown["Content-Security-Policy"].startswith("sandbox") and expected in shown.text
        assert not any(active in shown.text for active in ("<script", "<svg", "onerror", "kit.test"))
    attach("again.png", PNG)
    assert EvidencePage.objects.filter(source="attached").count() == len(files)


def test_other_files_are_refused_with_the_reason(attach):
    assert "shown safely" in attach("report.pdf", b"%PDF-1.7").text
    assert "is empty" in attach("nothing.txt", b"").text
    assert "larger than 10 MB" in attach("big.txt", b"x" * (attachments.MAX_BYTES + 1)).text
    assert not EvidencePage.objects.filter(source="attached").exists()
