import pytest
from django.contrib.auth.models import User

from core.registrars import set_access, set_registrar

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True)]


def test_from_the_login_to_a_fault_and_its_download(page, live_server, labelled):
    [domain] = labelled(1, {"dns.status": "ok", "standards.score": 60}, registrar="Acme", findings=["tls.expired"])
    set_registrar(User.objects.create_user("rita", password="password"), "Acme", "test")
    set_access(True, "test")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})

    page.goto(f"{live_server.url}/registrar/")
    page.fill("#id_username", "rita")
    page.fill("#id_password", "password")
    page.click("input[type=submit]")
    assert "60.0" in page.inner_text("#score")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("link", name="Certificate has expired").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert domain.name in download.value.path().read_text()
    page.get_by_role("link", name=domain.name).click()
    assert "Renew it" in page.inner_text("#faults")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/admin/login/**")
    assert all(url.startswith(live_server.url) for url in requested)
