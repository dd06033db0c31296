from datetime import timedelta

import pytest

from abuse import outbox, sent_log
from abuse.campaigns import lifecycle
from abuse.inbox.receiving import receive
from abuse.models import Campaign, CampaignCount, CampaignDomain, Disclosure, InboxLink, Notice, SentMark
from abuse.tasks.campaigns import follow_campaigns
from abuse.tasks.desk import send_queued
from classification.models import Profile
from retention.erasure import erase
from retention.purge import purge
from scans.events import registered_again
from scans.models import Domain, Registration
from tests.abuse.campaigns.conftest import ADMIN, NEW, finish


def names_by_address(mail_server):
    texts = [(mail["To"], mail.get_content()) for mail in mail_server.received]
    assert len(dict(texts)) == len(texts)
    names = list(Domain.objects.order_by("pk").values_list("name", flat=True))
    return {to: [name for name in names if name in text] for to, text in texts}


def names(*domains):
    return [domain.name for domain in domains]


def test_each_is_told_once_whatever_is_repeated(holders, start, analyst, mail_server):
    ann, bob = holders
    Registration.objects.create(domain=bob[0], holder_country="DE")
    campaign = start(send=False, advice_nl="Werk het bij.")
    page = analyst.get(f"{ADMIN}{campaign.pk}/").text
    for said in ("2 mails about 4 domains", "No address for 2 domains", "1 mail about 3 domains", "Werk het bij."):
        assert said in page
    assert not Notice.objects.exists()

    analyst.post(f"{ADMIN}{campaign.pk}/send/")
    lifecycle.work(campaign.pk)
    outbox.send_notices()
    assert Notice.objects.exists() and not mail_server.received  # Ann's third domain is in a later piece
    for _ in range(2):
        analyst.post(f"{ADMIN}{campaign.pk}/send/")
        analyst.post(f"{ADMIN}{campaign.pk}/retry/")
        finish(campaign)
        outbox.send_notices()
    again = start(send=False)
    assert "Already told of 4 domains" in analyst.get(f"{ADMIN}{again.pk}/").text
    start()
    outbox.send_notices()

    told = {"ann@mail.test": names(*ann), "bob@mail.test": names(*bob), "abuse@one.test": names(*ann[:2], *bob)}
    assert names_by_address(mail_server) == told
    texts = {mail["To"]: mail.get_content() for mail in mail_server.received}
    assert "Guten Tag" in texts["bob@mail.test"] and "Update it." in texts["bob@mail.test"]
    assert "Werk het bij." in texts["abuse@one.test"]
    registered = Disclosure.objects.filter(state="sent").values_list("what", flat=True)
    assert sorted(registered) == [f"{name}: wordpress 6.4.2" for name in told["abuse@one.test"]]
    for notice in Notice.objects.all():
        assert f"{told[notice.to][0]}: wordpress" in analyst.get(f"/admin/abuse/notice/{notice.pk}/change/").text
    rows = analyst.get(f"/admin/abuse/campaigndomain/?campaign={campaign.pk}&_csv=1").getvalue().decode()
    assert f"{bob[0].name},Hole in WordPress,still affected,wordpress 6.4.2,One,sent,sent" in rows


def test_a_mail_names_only_what_holds_when_it_goes_out(holders, start, mail_server):
    ann, bob = holders
    start()
    Profile.objects.filter(pk=ann[0].pk).update(labels=NEW)
    Domain.objects.filter(pk=ann[1].pk).update(contact="new@mail.test", registrar="Two")
    registered_again.send(Domain, domain_ids=[bob[0].pk])
    outbox.send_notices()
    assert names_by_address(mail_server) == {"ann@mail.test": names(ann[2])}
    assert not Disclosure.objects.exists()


def test_a_holders_mail_waits_for_a_retry(clock, holders, start, mail_server):
    ann, _ = holders
    start(tell_registrars="")
    Profile.objects.filter(pk=ann[0].pk).update(unconfirmed=True)
    outbox.send_notices()
    assert list(names_by_address(mail_server)) == ["bob@mail.test"]
    Profile.objects.update(unconfirmed=False)
    clock.shift(timedelta(hours=1))
    outbox.send_notices()
    assert names_by_address(mail_server)["ann@mail.test"] == names(*ann)


def test_failed_mail_can_be_tried_again(holders, start, analyst, mail_server):
    campaign = start()
    mail_server.refusal = "550 5.1.1 No such user"
    outbox.send_notices()
    mail_server.refusal = None
    analyst.post(f"{ADMIN}{campaign.pk}/retry/")
    outbox.send_notices()
    assert len(names_by_address(mail_server)) == 3
    assert list(Disclosure.objects.values_list("state", flat=True)) == ["sent"] * 3


def test_a_reply_is_filed_with_its_senders_domains(holders, start, mail_server):
    ann, _ = holders
    start()
    outbox.send_notices()
    receive(b"From: ann@mail.test\r\nSubject: Re: Hole in WordPress\r\n\r\nThank you.")
    assert {link.domain for link in InboxLink.objects.all()} == set(ann)


def test_a_restored_database_does_not_send_again(holders, start, mail_server):
    start()
    outbox.send_notices()
    SentMark.objects.all().delete()
    Notice.objects.update(state="queued", sent_at=None)
    outbox.send_notices()
    assert len(mail_server.received) == Notice.objects.filter(state="sent").count() == 3


def test_a_pause_holds_the_mail_and_cancelling_drops_it(holders, start, analyst, mail_server):
    campaign = start()
    send_queued()  # no operator is recorded
    analyst.post(f"{ADMIN}{campaign.pk}/stop/")
    outbox.send_notices()
    assert not mail_server.received
    assert set(Notice.objects.values_list("state", flat=True)) == {Campaign.objects.get().state} == {"cancelled"}


def test_it_is_counted_each_hour_and_keeps_a_count_a_day(clock, holders, start):
    ann, _ = holders
    campaign = start()
    for domain, wait in zip(ann, (timedelta(days=1), timedelta(days=1), timedelta(0)), strict=True):
        Profile.objects.filter(pk=domain.pk).update(labels=NEW)
        clock.shift(wait)
        follow_campaigns()
    assert [count.domains["affected"] for count in campaign.counts.order_by("pk")] == [6, 6, 5, 4]
    lifecycle.start_count(campaign.pk)
    finish(campaign)
    assert [count.domains["affected"] for count in campaign.counts.order_by("pk")] == [6, 6, 5, 3]


@pytest.mark.parametrize("query", ["registrar=Two&label=content.cms:wordpress", "q=email:ann@mail.test", "q=d00002"])
def test_it_has_the_domains_of_the_list(holders, start, analyst, query):
    listed = analyst.get(f"/admin/scans/domain/?{query}").context["cl"].result_list
    campaign = start(query, send=False)
    assert listed
    assert {member.domain for member in campaign.members.all()} == set(listed)
    assert campaign.search == ""


def test_a_gap_in_the_ids_adds_no_pieces(holders, analyst):
    Domain.objects.create(pk=Domain.objects.latest("pk").pk + 1000, name="late.test")
    analyst.post(f"{ADMIN}add/?version=wordpress<6.4.3", {"title": "T", "advice": "A", "tell_holders": "on"})
    campaign = Campaign.objects.get()
    assert not all(lifecycle.work(campaign.pk) for _ in range(6))
    assert campaign.members.count() == 6


@pytest.mark.same_on_postgresql
def test_who_may_start_and_send(holders, start, client_of, analyst):
    for query in ("version=wordpress", "name__startswith=d", "zone=x", "active__exact=0", "label=x"):
        reply = analyst.post(f"{ADMIN}add/?{query}", {"title": "T", "advice": "A"}, follow=True)
        assert "No campaign was started" in reply.text
    researcher = client_of("researcher")
    assert "Start a campaign" not in researcher.get("/admin/scans/domain/").text
    assert researcher.get(f"{ADMIN}add/").status_code == researcher.get(ADMIN).status_code == 403
    url = f"{ADMIN}{start(send=False).pk}/"
    drafter = client_of("abuse.view_campaign", "abuse.add_campaign", "abuse.change_campaign", "abuse.add_notice")
    drafter.post(f"{url}edit/", {"title": "Other", "advice": "New advice.", "tell_holders": "on"})
    page = drafter.get(url).text
    assert "New advice." in page and "@mail.test" not in page
    assert drafter.post(f"{url}send/").status_code == 403


def test_erasure_and_the_purge(clock, holders, start, analyst, mail_server, content_store):
    ann, bob = holders
    start()
    outbox.send_notices()
    for domain in (ann[0], bob[0]):
        assert erase(domain, "test").error == ""
    assert sorted(Notice.objects.values_list("to", flat=True)) == ["abuse@one.test", "ann@mail.test"]
    assert len(sent_log.SentLog().all_marks()) == 2
    for notice in Notice.objects.all():
        page = analyst.get(f"/admin/abuse/notice/{notice.pk}/change/").text
        assert ann[1].name in page and ann[0].name not in page
    clock.shift(timedelta(days=370))
    assert purge("test").error == ""
    assert not any(model.objects.exists() for model in (Campaign, CampaignCount, CampaignDomain, Notice, Disclosure))
