import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from abuse import digests, notices, outbox, verdicts
from abuse.models import Case, Disclosure, Notice, Playbook, PlaybookRun, PlaybookStep, Registrar, RegistryRequest
from abuse.playbooks import steps
from abuse.tasks.takedown import run_playbooks
from tests.support.sites import BAKERY

EVERYONE = [["holder@a.test"], ["tech@agency.test"], ["abuse@one.test"], ["abuse@hoster.test"]]
STEPS = "/admin/abuse/case/steps/"


@pytest.fixture
def automatic(db):
    Playbook.objects.update(automatic=True, automatic_since=timezone.now())


@pytest.fixture
def after(clock):
    def wait_and_run(hours):
        clock.shift(timedelta(hours=hours))
        run_playbooks()

    return wait_and_run


def text_of(message):
    return message.get_body(["plain"]).get_content()


def next_step(case):
    run = PlaybookRun.objects.get(case=case)
    return run.next_step and (run.next_step.action, round((run.due_at - timezone.now()) / timedelta(hours=1)))


def form_of(case):
    return {"cases": case.pk, "steps": PlaybookRun.objects.get(case=case).next_step_id}


def test_nothing_happens_by_itself_until_an_admin_turns_it_on(parties, confirm, rdap, mail_server, after):
    confirm()
    after(100)
    Playbook.objects.update(automatic=True, automatic_since=timezone.now())
    after(1)
    assert (Notice.objects.count(), RegistryRequest.objects.count(), rdap.paths) == (0, 0, [])


def test_the_default_playbook_tells_reminds_and_proposes(automatic, parties, confirm, mail_server, after):
    case = confirm()
    after(0)
    after(23)
    assert mail_server.recipients == EVERYONE
    texts = [text_of(message) for message in mail_server.received]
    for text, reference in zip(texts, ("Vorgang", "Vorgang", "dossier", "dossier"), strict=True):
        assert f"{reference} {case.pk}" in text and "hxxp[://]a[.]test/" in text
    assert texts[2].startswith("Goedendag") and "servi depuis 192.0.2.1" in texts[3]
    assert [message.is_multipart() for message in mail_server.received] == [False, False, True, True]
    report = json.loads(mail_server.received[3].get_payload()[-1].get_content())
    assert (report["source_identifier"], report["url"]) == ("192.0.2.1", "http://a.test/")
    register = Disclosure.objects.filter(state="sent").order_by("pk")
    assert [each.party for each in register] == ["tech", "registrar", "hoster"]
    assert texts[3].replace("\r\n", "\n") in register[2].what
    assert len(digests.new_lines(Registrar.objects.get())) == 1

    after(1)
    after(41)
    assert mail_server.recipients == EVERYONE * 2 and mail_server.received[4]["Subject"].startswith("Erinnerung")
    assert not RegistryRequest.objects.exists()
    after(1)
    after(100)
    assert (RegistryRequest.objects.get().state, next_step(case), len(mail_server.received)) == ("proposed", None, 8)


def test_steps_of_the_same_hour_are_done_in_one_round(automatic, confirm, after):
    PlaybookStep.objects.filter(action="suspend").update(hours=0)
    confirm()
    after(0)
    assert (Notice.objects.count(), RegistryRequest.objects.count()) == (1, 1)


def test_steps_stop_when_the_page_is_gone_and_resume(automatic, confirm, scan_site, mail_server, after):
    case = confirm()
    after(0)
    after(10)
    scan_site("a.test", BAKERY)
    after(100)
    assert (next_step(case), len(mail_server.received)) == (None, 1)
    scan_site("a.test")
    after(0)
    assert (next_step(case), len(mail_server.received)) == (("remind", 14), 2)


def test_an_analyst_carries_out_a_due_step_once_and_reads_it_without_a_mail_server(parties, confirm, client_of, clock):
    analyst = client_of("abuse analyst")
    case = confirm()
    clock.shift(timedelta(hours=30))
    assert "Notify<br>" in analyst.get("/admin/abuse/case/?show=due&o=6").text
    assert "servi depuis 192.0.2.1" in analyst.get(f"{STEPS}?ids={case.pk}").text
    form = form_of(case)
    assert "No mail server is set up" in analyst.post(STEPS, form, follow=True).text
    assert "not due" in analyst.post(STEPS, form, follow=True).text
    assert "not due" in analyst.post(STEPS, form_of(case), follow=True).text
    assert (Notice.objects.count(), next_step(case)) == (4, ("remind", 24))
    assert "a.test</strong>" not in analyst.get("/admin/abuse/case/?show=due").text
    assert "Guten Tag" in analyst.get(f"/admin/abuse/notice/{Notice.objects.get(party='holder').pk}/change/").text
    assert client_of("abuse.view_case").post(STEPS, form_of(case) | {"skip": ""}).status_code == 403
    analyst.post(STEPS, form_of(case) | {"skip": ""})
    assert next_step(case) == ("suspend", 66)


def test_a_hoster_that_rdap_names_late_is_still_told(automatic, parties, confirm, rdap, mail_server, after):
    answers, rdap.answers = rdap.answers, {"192.0.2.1": 503}
    case = confirm()
    after(0)
    assert (mail_server.recipients, next_step(case)) == (EVERYONE[:3], ("notify", 0))
    rdap.answers = answers
    after(1)
    assert (mail_server.recipients, next_step(case)) == (EVERYONE, ("remind", 24))


def test_a_step_goes_on_without_those_who_cannot_be_reached(automatic, parties, confirm, rdap, mail_server, after):
    rdap.answers["192.0.2.1"] = 503
    Registrar.objects.all().delete()
    case = confirm()
    after(0)
    after(3)
    assert case.events.filter(what__contains="was not told").count() == 2
    Registrar.objects.create(name="Registrar One", address="abuse@one.test")
    after(24)
    assert list(Notice.objects.filter(party="registrar").values_list("kind", flat=True)) == ["registrar"]


def test_nobody_is_reminded_or_suspended_while_our_mail_is_stuck(automatic, confirm, mail_server, after):
    mail_server.refusal = "554 5.7.1 Relay access denied"
    confirm()
    for hours in (0, 30, 50):
        after(hours)
    assert (Notice.objects.count(), RegistryRequest.objects.count()) == (1, 0)


def test_a_notice_names_what_is_up_when_it_goes_out(parties, confirm, mail_server):
    case = confirm()
    values = {"source": "report", "site": "http://a.test/", "state": "up"}
    case.urls.create(url="http://a.test/kit", verdict="confirmed", **values)
    case.urls.create(url="http://a.test/removed", verdict="confirmed", **values)
    case.urls.create(url="http://a.test/clean", verdict="dismissed", **values)
    steps.look_up_hosters([case.playbook_run])
    steps.carry_out(case.pk, case.playbook_run.next_step_id, "analyst")
    case.urls.filter(url__endswith="removed").update(state="gone")
    Registrar.objects.update(address="new@one.test")
    outbox.send_notices()
    texts = [
        *map(text_of, mail_server.received),
        *Disclosure.objects.filter(state="sent").values_list("what", flat=True),
    ]
    assert len(texts) == 5
    assert all("/kit" in text and "/removed" not in text and "/clean" not in text for text in texts)
    assert Disclosure.objects.get(party="registrar").state == "cancelled"


def test_a_digest_leaves_out_what_went_while_it_waited(parties, confirm, scan_site, mail_server, admin_client):
    confirm("a.test")
    confirm("b.test")
    digest = digests.queue(Registrar.objects.get(), "analyst")
    assert "Since our last digest" in admin_client.get(f"/admin/abuse/notice/{digest.pk}/change/").text
    scan_site("a.test", BAKERY)
    outbox.send_notices()
    text = text_of(mail_server.received[0])
    assert "b[.]test" in text and "a[.]test" not in text


def test_a_second_kit_is_told_too(automatic, confirm, mail_server, after):
    case = confirm()
    after(0)
    after(10)
    case.urls.create(url="http://a.test/kit", source="report", site="http://a.test/", state="up")
    Case.objects.update(needs_verdict=True)
    verdicts.decide([case.pk], "confirmed", "first")
    after(0)
    assert ["/kit" in text_of(message) for message in mail_server.received] == [False, True]
    assert next_step(case) == ("remind", 14)


def test_a_new_page_that_awaits_its_verdict_keeps_no_step_going(confirm, after):
    case = confirm()
    Case.objects.update(needs_verdict=True)
    case.urls.update(state="gone", gone_at=timezone.now())
    after(0)
    assert next_step(case) is None


def test_a_reversed_verdict_ends_the_playbook(confirm):
    verdicts.reverse([confirm().pk], "analyst")
    assert not PlaybookRun.objects.exists()


def test_an_admin_writes_a_playbook_and_the_most_specific_one_is_used(
    confirm, admin_client, client_of, django_capture_on_commit_callbacks
):
    case = confirm()
    Playbook.objects.create(name="By origin", origin=case.origin)
    form = {"name": "Phishing", "abuse": "phishing", "steps-TOTAL_FORMS": 1, "steps-INITIAL_FORMS": 0}
    form |= {"steps-0-hours": "2", "steps-0-action": "notify"}
    add = "/admin/abuse/playbook/add/"
    assert "Choose whom" in admin_client.post(add, form).text
    form["steps-0-parties"] = ["registrar"]
    assert "Another playbook" in admin_client.post(add, form | {"abuse": ""}).text
    assert client_of("abuse analyst").post(add, form).status_code == 403
    with django_capture_on_commit_callbacks(execute=True):
        admin_client.post(add, form)
    assert next_step(case) == ("notify", 2)
    with django_capture_on_commit_callbacks(execute=True):
        admin_client.post(f"/admin/abuse/playbook/{Playbook.objects.get(name='Phishing').pk}/delete/", {"post": "yes"})
    assert PlaybookRun.objects.get().playbook.name == "By origin"
    assert (
        admin_client.get(f"/admin/abuse/playbook/{Playbook.objects.get(name='Default').pk}/delete/").status_code == 403
    )


def test_workers_that_race_do_a_step_once(transactional_db, confirm):
    case = confirm()
    step_id = case.playbook_run.next_step_id

    def work(_):
        with suppress(notices.NotSendable):
            steps.carry_out(case.pk, step_id)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (Notice.objects.count(), PlaybookRun.objects.get().done) == (1, [step_id])
