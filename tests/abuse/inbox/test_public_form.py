import re
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse.models import Case, InboxMessage, Report, ReportForm


@pytest.fixture
def form():
    return ReportForm.objects.create(enabled=True, per_address=3, in_all=5)


def test_it_is_off_until_an_admin_turns_it_on(client, admin_client):
    assert client.get("/report/").status_code == client.post("/report/", {"urls": "a.test"}).status_code == 404
    page = admin_client.get("/admin/abuse/reportform/").url
    admin_client.post(page, {"enabled": "on", "per_address": 10, "in_all": 100})
    assert "Send the report" in client.get("/report/").text


def test_the_receipt_is_the_same_for_a_new_case_a_known_one_and_a_foreign_name(client, form):
    pages = set()
    for url in ("hxxps://a[.]test/kit", "https://a.test/kit", "https://else.example/"):
        page = client.post("/report/", {"urls": url, "abuse": "malware", "email": "me@tank.test"}, follow=True).text
        receipt = re.search(r'id="receipt">(\w+)', page)[1]
        assert InboxMessage.objects.get(key=receipt).sender == "me@tank.test"
        pages.add(page.replace(receipt, ""))
    assert len(pages) == 1 and Case.objects.get().source == "form"
    assert set(Report.objects.values_list("url", "threat")) == {("https://a.test/kit", "malware")}
    assert "Thank you" not in client.get("/report/?receipt=CALL-US").text


def test_the_rate_is_limited_by_network_and_in_all(client, form, time_machine):
    def post(address):
        return client.post("/report/", {"urls": "a.test"}, REMOTE_ADDR=address, HTTP_X_FORWARDED_FOR=address[::-1])

    time_machine.move_to(timezone.now())
    assert [post(f"2001:db8::{n}").status_code for n in range(4)] == [302, 302, 302, 429]
    assert [post(f"192.0.2.{n}").status_code for n in range(3)] == [302, 302, 429]
    assert "a.test</textarea>" in post("192.0.2.9").text and InboxMessage.objects.count() == 5
    time_machine.shift(timedelta(minutes=61))
    assert post("2001:db8::1").status_code == 302


@pytest.mark.parametrize(
    ("urls", "error"), [("<b>it", "not a web address"), ("a.test " * 21, "at most 20"), ("192.0.2.1", "no domain name")]
)
def test_bad_input_is_explained(client, form, urls, error):
    page = client.post("/report/", {"urls": urls}).text
    assert error in page and "<b>" not in page and not InboxMessage.objects.exists()
