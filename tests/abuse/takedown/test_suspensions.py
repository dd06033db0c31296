import hashlib
import hmac
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import cases, message_ids, notices, verdicts
from abuse.inbox.receiving import receive
from abuse.models import Case, RegistryRequest, RegistryWebhook, SentMark
from abuse.notices import NotSendable
from abuse.suspensions import approvals
from abuse.tasks.takedown import follow_suspensions
from core.models import Alarm
from demo.practice import PracticeDomain
from scans.models import Domain
from scans.probes.dns.facts import Delegation
from schedules.models import Job, Run
from tests.abuse.inbox.mails import mail
from tests.support.sites import BAKERY, PHISHING, Site, classify_and_finalise

KEY = "a key of sixteen characters"
PAGES = "/admin/abuse/registryrequest"


@pytest.fixture
def registry(start_receiver, admin_client):
    receiver = start_receiver()
    url = f"/admin/abuse/registrywebhook/{RegistryWebhook.objects.get().pk}/change/"
    assert "Enter the signing key" in admin_client.post(url, {"url": receiver.url}).text
    admin_client.post(url, {"url": receiver.url, "secret": KEY})
    admin_client.post(url, {"url": receiver.url})
    assert KEY not in admin_client.get(url).text
    return receiver


@pytest.fixture
def follow(clock):
    def wait_and_follow(minutes=1):
        clock.shift(timedelta(minutes=minutes))
        follow_suspensions()
        return RegistryRequest.objects.latest("pk")

    return wait_and_follow


def approve(case, action="suspend"):
    approvals.approve(approvals.propose(case, action, "Why not.", "first"), "second")


def alarms():
    return list(Alarm.objects.filter(cleared_at=None, key__startswith="suspension").values_list("key", flat=True))


def scan_delegation(status, clock):
    class Delegated(Site):
        def facts(self, name):
            facts = super().facts(name)
            return facts | {"dns": replace(facts["dns"], delegation=Delegation("test", status))}

    clock.shift(timedelta(minutes=1))
    Job.objects.all().delete()
    classify_and_finalise({"a.test": Delegated()})


def test_two_people_suspend_and_release_and_imports_show_it(confirm, registry, client_of, follow):
    case = confirm()
    Case.objects.update(origin="hacked")
    first, second = client_of("abuse analyst"), client_of("abuse analyst")
    assert "This is a hacked site" in first.get(f"{PAGES}/propose/{case.pk}/suspend/").text
    for count, (action, change) in enumerate([("suspend", {"active": False}), ("release", {"active": True})]):
        first.post(f"{PAGES}/propose/{case.pk}/{action}/", {"reason": "<b>Because</b>"})
        page = f"{PAGES}/{RegistryRequest.objects.latest('pk').pk}/change/"
        assert "a second person has to" in first.post(page, {"do": "approve"}, follow=True).text
        reader = client_of("abuse.view_case", "abuse.view_registryrequest")
        assert reader.post(page, {"do": "approve"}).status_code == 403
        assert (follow().state, len(registry.requests)) == ("proposed", count)
        shown = second.get(page).text
        assert ("This is a hacked site" in shown) == (action == "suspend") and "<b>Because" not in shown
        second.post(page, {"do": "approve"})
        second.post(page, {"do": "approve"})
        follow()
        assert (follow().state, len(registry.requests)) == ("approved", count + 1)
        posted = registry.requests[-1]
        signed = posted.headers["Zonewatch-Timestamp"].encode() + b"." + posted.body
        assert (
            posted.headers["Zonewatch-Signature"]
            == "sha256=" + hmac.new(KEY.encode(), signed, hashlib.sha256).hexdigest()
        )
        assert json.loads(posted.body).items() >= {"type": f"domain.{action}", "domain": "a.test"}.items()
        Domain.objects.update(**change)
        assert follow().state == "done"
        assert Case.objects.get().outcome == "suspended"
    with pytest.raises(NotSendable, match="not suspended"):
        approvals.propose(case, "release", "Again.", "first")


def test_the_dns_scan_shows_it_by_the_parents_answer(confirm, registry, follow, clock):
    case = confirm()
    approve(case)
    follow()
    assert Run.objects.filter(started_by__contains="suspensions").count() == 1
    for status, state in (("ok", "approved"), ("unknown", "approved"), ("nxdomain", "done")):
        scan_delegation(status, clock)
        assert follow().state == state
    approve(case, "release")
    follow()
    assert follow().state == "approved"  # no import ever had the name as out
    scan_delegation("ok", clock)
    assert follow().state == "done"


@pytest.fixture
def hosted(scanner, practice, add_domains):
    """A confirmed case about a site that really is served, and scanned through the task graph."""
    site = PracticeDomain("a.test", pages={"/": PHISHING})
    practice.add(site)
    add_domains(site.name)
    scanner.approve()
    scanner.scan(site.name, types=["dns", "web"])
    return site, verdicts.decide_domains([site.name], "confirmed", "first")[0]


@pytest.mark.parametrize("clock", [None])  # the servers and the gate go by the real time
def test_real_scans_show_a_suspension_and_its_release(hosted, scanner, practice, registry, clock):
    def scan_and_follow():
        follow_suspensions()
        scanner.tick()
        follow_suspensions()
        return RegistryRequest.objects.latest("pk").state

    site, case = hosted
    approve(case)
    practice.remove(site.name)
    assert (scan_and_follow(), Case.objects.get().outcome) == ("done", "suspended")
    Domain.objects.update(active=False, due_at=None)
    approve(case, "release")
    practice.add(site)
    assert scan_and_follow() == "done"


def test_a_page_that_the_suspension_took_down_counts_as_suspended(confirm, registry, scan_site, follow):
    approve(confirm())
    follow()
    scan_site("a.test", BAKERY)
    assert Case.objects.get().outcome == "removed"
    Domain.objects.update(status="serverHold, serverTransferProhibited")
    assert (follow().state, Case.objects.get().outcome) == ("done", "suspended")


def test_a_playbooks_proposal_needs_another_person_than_the_one_who_confirmed(confirm):
    request = approvals.propose(confirm(), "suspend", "Time is up.")
    with pytest.raises(NotSendable, match="your verdict"):
        approvals.approve(request, "first")
    with pytest.raises(NotSendable, match="awaits approval"):
        approvals.propose(request.case, "suspend", "Twice.", "second")
    approvals.reject(request, "first")
    with pytest.raises(NotSendable, match="meantime"):
        approvals.approve(request, "second")


@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize("change", ["cleaned", "reversed"])
def test_a_site_that_is_clean_again_is_not_suspended(confirm, scan_site, registry, follow, is_approved, change):
    case = confirm()
    approve(case) if is_approved else approvals.propose(case, "suspend", "Why not.", "first")
    scan_site("a.test", BAKERY) if change == "cleaned" else verdicts.reverse([case.pk], "first")
    assert (follow().state, registry.requests) == ("withdrawn", [])


def test_failures_are_retried_under_one_id_and_raise_alarms(confirm, registry, follow):
    registry.statuses = [503, 403]
    approve(confirm())
    assert (follow().delivery, alarms()) == ("queued", ["suspension webhook"])
    request = follow(2)
    assert (request.delivery, follow(60).attempts) == ("failed", 2)
    approvals.send_again(request, "second")
    assert (follow().delivery, alarms()) == ("sent", [])
    assert [each.headers["Zonewatch-Id"] for each in registry.requests] == [str(request.uuid)] * 3
    assert (follow(24 * 60).state, alarms()) == ("approved", ["suspension not in the zone"])


def test_a_restored_database_does_not_suspend_again(confirm, registry, follow):
    approve(confirm())
    follow()
    SentMark.objects.all().delete()
    RegistryRequest.objects.update(delivery="queued", attempts=0, attempt_at=timezone.now(), sent_at=None)
    assert (follow().delivery, len(registry.requests)) == ("sent", 1)


def test_without_a_webhook_it_is_done_by_hand_and_a_wrong_verdict_can_be_undone(confirm, follow, admin_client):
    case = confirm()
    approve(case)
    assert "someone has to carry it out" in admin_client.get(f"{PAGES}/{follow().pk}/change/").text
    Domain.objects.update(active=False)
    assert follow().state == "done"
    verdicts.reverse([case.pk], "first")
    assert "Propose release" in admin_client.get(f"/admin/abuse/case/{case.pk}/change/").text


def test_a_signal_that_joined_after_the_verdict_opens_no_second_case(confirm, scan_site):
    case = confirm()
    cases.raise_signal(case.domain, "standing_rule", detail="Kits")
    scan_site("a.test", BAKERY)
    assert cases.raise_signal(case.domain, "standing_rule", detail="Kits") is None
    assert Case.objects.get().outcome == "removed"


def test_a_suspension_counts_even_if_a_later_case_has_taken_the_place_of_its_own(confirm, registry, scan_site, follow):
    approve(case := confirm())
    follow()
    scan_site("a.test", BAKERY)
    later = cases.raise_signal(case.domain, "standing_rule", detail="Kits")
    Domain.objects.update(status="serverHold")
    follow()
    assert dict(Case.objects.values_list("pk", "outcome")) == {case.pk: "suspended", later.pk: ""}


def test_the_queue_shows_a_proposal_and_its_page_an_unread_reply(confirm, admin_client):
    case = confirm()
    proposal = approvals.propose(case, "suspend", "Still up.", "first")
    assert "Approve the suspension" in admin_client.get("/admin/abuse/case/?show=confirmed").text
    notice = notices.queue(case, "first")
    assert "A reply to a notice" not in admin_client.get(f"{PAGES}/{proposal.pk}/change/").text
    receive(mail("It is not ours.", In_Reply_To=f"<{message_ids.local_part(notice)}@registry.test>").as_bytes())
    assert "A reply to a notice" in admin_client.get(f"{PAGES}/{proposal.pk}/change/").text
