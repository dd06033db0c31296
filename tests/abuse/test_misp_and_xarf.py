import json
from datetime import timedelta

import pytest
import xarf
from django.utils import timezone

from abuse import formats, handover, misp, verdicts
from abuse.models import Case, Disclosure, Recipient
from abuse.models.cases import Abuse
from abuse.suspicious.xarf import read_xarf
from core.models import Alarm

pytestmark = pytest.mark.same_on_postgresql


@pytest.fixture
def case(scan_site, settings, time_machine):
    time_machine.move_to(timezone.now())
    settings.ZONEWATCH_MAIL_FROM = "Abuse desk <abuse@registry.example>"
    scan_site("a.test")
    return verdicts.decide_domains(["a.test"], "confirmed", "analyst", "")[0]


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()


@pytest.fixture
def team(db, receiver):
    return Recipient.objects.create(name="CSIRT", format="misp", url=f"{receiver.url}/events/add", secret="key")


def hand_over(case):
    disclosure = handover.queue(case, Recipient.objects.get(), "Law", "analyst")
    handover.send_handovers()
    return Disclosure.objects.get(pk=disclosure.pk)


def test_a_misp_recipient_gets_no_distribution_by_default(admin_client):
    url = "/admin/abuse/recipient/add/"
    assert admin_client.get(url).context["adminform"].form["distribution"].value() is None
    form = {"name": "CSIRT", "format": "misp", "url": "https://misp.test/events/add", "ground": "Law", "secret": "key"}
    assert "Choose who may see the events" in admin_client.post(url, form).text
    assert "organisation only" in admin_client.post(url, form | {"distribution": 0}, follow=True).text
    assert Recipient.objects.get().distribution == 0


def test_an_admin_chooses_who_sees_a_misp_event(case, team, receiver, admin_client):
    url = f"/admin/abuse/recipient/{team.pk}/change/"
    form = {"name": "CSIRT", "format": "misp", "url": team.url, "ground": "Law", "active": "on", "distribution": 4}
    assert "Give the sharing group" in admin_client.post(url, form).text
    assert "would ignore it" in admin_client.post(url, form | {"distribution": 1, "sharing_group": 7}).text
    admin_client.post(url, form | {"sharing_group": 7})
    assert "sharing group with the ID 7" in hand_over(case).to
    event = json.loads(receiver.requests[0].body)["Event"]
    assert (event["distribution"], event["sharing_group_id"]) == ("4", "7")


def test_already_exists_on_a_retry_means_delivered(case, team, receiver, time_machine):
    receiver.statuses += [504, 404]
    receiver.bodies += [b"", b'{"message": "Event already exists, if you would like to edit it, use the url"}']
    assert hand_over(case).state == "queued"
    time_machine.shift(timedelta(hours=1))
    handover.send_handovers()
    assert Disclosure.objects.get().state == "sent" and not Alarm.objects.exists()


def test_only_a_redirect_to_the_event_means_that_it_exists():
    assert misp.has_it_already(302, "https://misp.test/events/12", b"")
    assert not misp.has_it_already(302, "https://misp.test/users/login", b"")
    assert not misp.has_it_already(404, "", b'{"message": "Not Found"}')


def test_a_200_with_errors_is_no_delivery_and_the_next_try_is_a_new_event(case, team, receiver):
    receiver.bodies += [b'{"Event": {"id": "5"}, "errors": {"Attribute": ["a.test is blocked"]}}', b"<html>Log in"]
    first = hand_over(case)
    assert first.state == "failed" and "is blocked" in first.trouble and "a.test" not in Alarm.objects.get().message
    assert hand_over(case).state == "failed"
    last = hand_over(case)
    assert last.state == "sent" and last.uuid != first.uuid


def test_xarf_fits_its_schema_for_every_kind_of_abuse(case):
    for abuse in Abuse.values:
        for origin in ("hacked", "unclear"):
            Case.objects.update(abuse=abuse, origin=origin)
            report = json.loads(formats.xarf_attachment(Case.objects.get()))
            assert xarf.parse(report).errors == []
            assert read_xarf(report).text in ("http://a.test/", "a.test")


def test_a_hand_over_in_xarf(case, team, receiver):
    Recipient.objects.update(format="xarf")
    assert hand_over(case).state == "sent"
    report = json.loads(receiver.requests[0].body)
    assert report.items() >= {"type": "phishing", "url": "http://a.test/", "source_identifier": "192.0.2.1"}.items()
    assert report["reporter"]["contact"] == "abuse@registry.example" and b"holder@" not in receiver.requests[0].body
