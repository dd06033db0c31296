"""The playbook, the webhook and the alerts, as real processes run them."""

import json

import pytest

from demo.practice import PracticeDomain, showcase_pages
from tests.support.servers import wait_until
from tests.test_drill import load

pytestmark = pytest.mark.full

SET_UP = """
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from abuse.models import *
from pipeline.periodic import install_periodic_tasks
Playbook.objects.update(automatic=True, automatic_since=timezone.now())
PlaybookStep.objects.filter(action="remind").delete()
PlaybookStep.objects.update(hours=0)
RegistryWebhook.objects.update(url="{registry}", secret="a key of sixteen characters")
AlertChannel.objects.create(name="Chat", url="{chat}", minutes=0, kinds=["approval"])
install_periodic_tasks()
often = PeriodicTask.objects.filter(task__regex="run_playbooks|follow_suspensions|send_alerts")
often.update(interval=IntervalSchedule.objects.create(every=1, period="seconds"))
"""
CONFIRM = "from abuse import verdicts; verdicts.decide_domains(['a.test'], 'confirmed', 'first')"
APPROVE = """
from abuse.models import RegistryRequest
from abuse.suspensions import approvals
approvals.approve(RegistryRequest.objects.get(), "second")
"""


@pytest.fixture(autouse=True)
def clock():
    """Other processes go by the real time."""


@pytest.mark.parametrize("runner", ["tick", "cluster"])
def test_a_case_goes_from_its_verdict_to_the_registry(
    runner, request, practising, practice, mail_server, start_receiver, settings
):
    registry, chat = start_receiver(), start_receiver()
    if runner == "cluster":
        request.getfixturevalue("cluster")
    practising.env["ZONEWATCH_SMTP_URL"] = f"smtp://127.0.0.1:{settings.ZONEWATCH_SMTP.port}"
    practising.env["ZONEWATCH_MAIL_FROM"] = "abuse@registry.test"
    site = PracticeDomain("a.test", pages={"/": showcase_pages.phishing("PayPal")})
    practice.add(site)
    load(practising, [site])
    practising.run("shell", "-c", SET_UP.format(registry=registry.url, chat=chat.url.replace("http", "json")))

    def until(condition):
        if runner == "tick":
            practising.run("tick")
            assert condition()
        wait_until(condition, "the next step", 90)

    if runner == "cluster":
        practising.start("worker", "--concurrency", 1)
        practising.start("beat")
    practising.run("scan", "a.test", "--types", "dns,web")
    practising.run("shell", "-c", CONFIRM)
    until(lambda: mail_server.received and chat.requests)
    assert (mail_server.recipients, registry.requests) == ([["holder@a.test"]], [])
    assert "to approve: 1" in json.loads(chat.requests[0].body)["title"]
    practising.run("shell", "-c", APPROVE)
    until(lambda: registry.requests)
    assert [json.loads(each.body)["type"] for each in registry.requests] == ["domain.suspend"]
