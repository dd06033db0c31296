import hashlib
import hmac
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import handover, verdicts
from abuse.models import Case, Disclosure, Recipient
from abuse.notices import NotSendable
from core.models import Alarm
from tests.support.sites import (
    FAKE_SHOP,
)

SECRET = "sixteen-letters-or-more"


@pytest.fixture
def case(scan_site):
    scan_site("a.test")
    return verdicts.decide_domains(["a.test"], "confirmed", "analyst", "")[0]


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()


def recipient(receiver, format="webhook"):
    return Recipient.objects.create(name="CSIRT", format=format, url=f"{receiver.url}/in", secret=SECRET, ground="Law")


def hand_over(case, receiver, format):
    handover.queue(case, recipient(receiver, format), "Article 3", "analyst", "Registry")
    handover.send_handovers()
    [request] = receiver.requests
    assert request.body.decode() == Disclosure.objects.get(state="sent", ground="Article 3").what
    return request.headers, request.body


def test_a_webhook_is_signed(case, receiver):
    headers, body = hand_over(case, receiver, "webhook")
    expected = hmac.new(SECRET.encode(), f"{headers['Zonewatch-Timestamp']}.".encode() + body, hashlib.sha256)
    assert headers["Zonewatch-Signature"] == f"sha256={expected.hexdigest()}" and SECRET not in str(headers)
    assert json.loads(body).items() >= {"domain": "a.test", "abuse": "phishing", "address": "192.0.2.1"}.items()
    assert b"PayPal" not in body and b"holder@" not in body


def test_without_the_encryption_key_a_hand_over_waits_and_says_why(case, receiver, settings):
    handover.queue(case, recipient(receiver), "Law", "analyst")
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["w" * 32]
    handover.send_handovers()
    assert not receiver.requests
    assert "ZONEWATCH_ENCRYPTION_KEY" in Disclosure.objects.get(state="queued").trouble


def test_an_intelmq_event_is_flat_and_canonical(case, receiver):
    Case.objects.update(abuse="fake_shop")
    event = json.loads(hand_over(case, receiver, "intelmq")[1])
    assert (event["classification.taxonomy"], event["classification.type"]) == ("fraud", "masquerade")
    assert (event["source.fqdn"], event["source.url"], event["source.ip"]) == ("a.test", "http://a.test/", "192.0.2.1")
    assert event["time.source"].endswith("+00:00") and all(isinstance(value, str) for value in event.values())


@pytest.mark.parametrize(("origin", "blocked"), [("hacked", []), ("malicious_registration", ["domain", "url"])])
def test_a_misp_event_does_not_get_a_victim_blocked(case, receiver, origin, blocked):
    Case.objects.update(origin=origin)
    headers, body = hand_over(case, receiver, "misp")
    event = json.loads(body)["Event"]
    assert (headers["Authorization"], event["distribution"]) == (SECRET, "0")
    assert [each["type"] for each in event["Attribute"] if each["to_ids"]] == blocked


def test_a_failure_is_retried_later_under_the_same_id(case, receiver, time_machine):
    time_machine.move_to(timezone.now())
    receiver.statuses += [503, 429]
    handover.queue(case, recipient(receiver), "Law", "analyst")
    for attempts in (1, 2, 3, 3):
        handover.send_handovers()
        handover.send_handovers()
        assert len(receiver.requests) == attempts
        time_machine.shift(timedelta(hours=1))
    assert len({(each.headers["Zonewatch-Id"], each.body) for each in receiver.requests}) == 1
    with pytest.raises(NotSendable, match="already"):
        handover.queue(case, Recipient.objects.get(), "Law", "analyst")


@pytest.mark.parametrize(("status", "attempts"), [(307, 1), (403, 1), (500, 7)])
def test_giving_up_raises_an_alarm_and_no_redirect_is_followed(case, receiver, time_machine, status, attempts):
    time_machine.move_to(timezone.now())
    receiver.statuses += [status] * 9
    handover.queue(case, recipient(receiver), "Law", "analyst")
    for _ in range(9):
        handover.send_handovers()
        time_machine.shift(timedelta(days=2))
    assert [each.path for each in receiver.requests] == ["/in"] * attempts
    assert Disclosure.objects.get().state == "failed" and "a.test" not in Alarm.objects.get().message


def test_only_a_confirmed_case_leaves(case, receiver):
    csirt = recipient(receiver)
    handover.queue(case, csirt, "Law", "analyst")
    verdicts.reverse([case.pk], "analyst")
    handover.send_handovers()
    assert receiver.requests == []
    with pytest.raises(NotSendable, match="confirmed"):
        handover.queue(case, csirt, "Law", "analyst")


def test_a_recipients_secret_is_kept_hidden_and_stays_with_its_url(admin_client, receiver):
    url = f"/admin/abuse/recipient/{recipient(receiver).pk}/change/"
    form = {"name": "Team", "format": "webhook", "url": f"{receiver.url}/in", "ground": "Law"}
    assert SECRET not in admin_client.get(url).text
    assert admin_client.post(url, form).status_code == 302 and Recipient.objects.get().secret == SECRET
    assert "Enter the secret again" in admin_client.post(url, form | {"url": "https://other.test/"}).text
    assert "Use https" in admin_client.post(url, form | {"url": "http://other.test/", "secret": SECRET}).text
    assert "whole URL" in admin_client.post(url, form | {"url": "https://[", "secret": SECRET}).text


def test_a_second_signal_on_the_same_page_is_not_handed_over_again(case, scan_site, receiver):
    handover.queue(case, recipient(receiver), "Law", "analyst")
    scan_site("a.test", FAKE_SHOP)
    with pytest.raises(NotSendable, match="already handed"):
        handover.queue(Case.objects.get(), Recipient.objects.get(), "Law", "analyst")
