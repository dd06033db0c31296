import json
import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse.alerts import events
from abuse.alerts.sending import send_alerts
from abuse.models import AlertChannel, Case
from abuse.suspensions import approvals
from core.alarms import raise_alarm
from core.models import Alarm, AuditEntry
from tests.support.sites import BAKERY, PHISHING

CHANNELS = "/admin/abuse/alertchannel/"


@pytest.fixture
def hook(db, start_receiver):
    receiver = start_receiver()
    receiver.apprise_url = receiver.url.replace("http", "json") + "/s3cret-token"
    receiver.channel = AlertChannel.objects.create(name="Chat", url=receiver.apprise_url)
    return receiver


@pytest.fixture
def news(hook, clock):
    def wait_and_send(minutes=5):
        clock.shift(timedelta(minutes=minutes))
        hook.requests.clear()
        send_alerts()
        return [json.loads(request.body) for request in hook.requests]

    return wait_and_send


def titles(messages):
    return [message["title"].removeprefix("zonewatch, ") for message in messages]


def test_each_turn_of_a_case_is_told_once(news, confirm, scan_site):
    scan_site("b.test", PHISHING.replace("<title>", "<title>@everyone "))
    [message] = news()
    assert message["message"] == f"New cases: 1\n- Case {Case.objects.get().pk}, b[.]test: phishing page"
    case = confirm()
    assert news(1) == []
    assert titles(news(4)) == ["new cases: 1"]
    assert titles(news(24 * 60)) == ["overdue cases: 1; overdue playbook steps: 1"]
    scan_site("a.test", BAKERY)
    assert news() == []
    scan_site("a.test")
    approvals.propose(case, "suspend", "It is back.", "first")
    assert titles(news()) == ["returning cases: 1; suspensions and releases to approve: 1"]
    assert news() == []


def test_a_burst_is_one_message(news, add_domains):
    domains = add_domains(*(f"d{number}.test" for number in range(1000)))
    deadline = timezone.now() + timedelta(hours=1)
    cases = Case.objects.bulk_create(
        Case(domain=domain, problem="phishing", deadline=deadline, rank=rank) for rank, domain in enumerate(domains)
    )
    for case in cases:
        events.add("new", case)
    for minutes, title in ((5, "new cases: 1,000"), (60, "overdue cases: 1,000")):
        [message] = news(minutes)
        lines = message["message"].splitlines()
        assert titles([message]) == [title] and "d999[.]test" in lines[1] and lines[11:] == ["- and 990 more"]


def test_a_channel_gets_only_its_kinds_and_an_alarm_stays_text(hook, news, scan_site, mail_server):
    AlertChannel.objects.update(kinds=["alarm"])
    AlertChannel.objects.create(name="Desk", address="desk@registry.test", kinds=["new"])
    scan_site("a.test")
    raise_alarm("test", "It said: <!channel> @here [click](https://bad.test/)\r\nBcc: x")
    [message] = news()
    assert message["message"] == "Alarms: 1\n- It said: ‹!channel› (at)here [click](hxxps[://]bad[.]test/) Bcc: x"
    assert [each["Subject"] for each in mail_server.received] == ["zonewatch, new cases: 1"]
    assert news() == []


def test_a_failing_channel_keeps_its_alerts_and_its_secret(hook, news, scan_site, caplog):
    caplog.set_level(logging.DEBUG)
    scan_site("a.test")
    hook.statuses = [500]
    news()
    alarm = Alarm.objects.get(cleared_at=None)
    assert "s3cret" not in caplog.text + alarm.message + str(AlertChannel.objects.values().get())
    assert titles(news()) == ["new cases: 1"]
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_an_admin_sets_a_channel_and_nobody_reads_its_url(hook, admin_client, client_of):
    page = f"{CHANNELS}{hook.channel.pk}/change/"
    form = {"name": "Team", "kinds": ["new"], "minutes": 5, "enabled": "on"}
    assert "either an e-mail address or a URL" in admin_client.post(f"{CHANNELS}add/", form).text
    refused = admin_client.post(page, form | {"url": "nonsense://s3cret"}).text
    assert "Apprise cannot use" in refused
    assert admin_client.post(page, form).status_code == 302
    test = {"action": "send_test", "_selected_action": hook.channel.pk}
    assert "has taken the test" in admin_client.post(CHANNELS, test, follow=True).text
    assert [request.path for request in hook.requests] == ["/s3cret-token"]
    analyst = client_of("abuse analyst")
    assert analyst.post(page, form).status_code == 403
    pages = [client.get(url).text for client in (admin_client, analyst) for url in (page, CHANNELS)]
    csv = admin_client.get(f"{CHANNELS}?_csv").getvalue().decode()
    assert "s3cret" not in "".join([refused, *pages, csv, str(list(AuditEntry.objects.values()))])


def test_the_metrics_count_cases(confirm, scan_site, api_client_of, clock):
    approvals.propose(confirm(), "suspend", "Why not.", "first")
    scan_site("b.test")
    clock.shift(timedelta(days=2))
    lines = api_client_of("auditor").get("/metrics").text.splitlines()
    assert {
        'zonewatch_cases{state="open"} 1.0',
        'zonewatch_cases{state="confirmed"} 1.0',
        'zonewatch_cases{state="dismissed"} 0.0',
        "zonewatch_overdue_cases 1.0",
        "zonewatch_due_playbook_steps 1.0",
        'zonewatch_registry_requests{state="proposed"} 1.0',
    } <= set(lines)
