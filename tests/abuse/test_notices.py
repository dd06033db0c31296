from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils import timezone

from abuse import digests, faults, mail, notices, outbox, verdicts
from abuse.defang import defang
from abuse.models import Case, Disclosure, Fault, Notice, NoticeSettings, NoticeTemplate, Registrar
from abuse.tasks.desk import prepare_notices, send_queued
from classification.models import Profile
from core.models import Alarm
from crawlerproject import mail_server as mail_settings
from scans.models import Domain
from scans.probes.dns.facts import Dnssec
from tests.support.servers import free_port
from tests.support.sites import (
    BAKERY,
    FAKE_SHOP,
)


@pytest.fixture(autouse=True)
def clock(time_machine):
    time_machine.move_to(timezone.now())
    return time_machine


@pytest.fixture
def case(scan_site):
    scan_site("a.test")
    return verdicts.decide_domains(["a.test"], "confirmed", "analyst")[0]


def expiring():
    """Returns the state of a zone whose month-long signatures have a day left."""
    now = int(timezone.now().timestamp())
    return Dnssec("secure", signed_at=now - 29 * 86400, expires_at=now + 86400)


def test_a_notice_goes_once_to_the_contact_alone_and_helps(case, mail_server):
    Domain.objects.update(registrar="One\r\nBcc: other@else.test")
    NoticeTemplate.objects.update(subject="$domain $registrar")
    notices.queue(case, "analyst")
    outbox.send_notices()
    outbox.send_notices()
    with pytest.raises(notices.NotSendable, match="once"):
        notices.queue(case, "analyst")
    [message] = mail_server.received
    assert mail_server.recipients == [["holder@a.test"]]
    assert (message["Subject"], message["Bcc"]) == ("a[.]test One Bcc: other@else.test", None)
    body = message.get_content()
    assert "hxxp[://]a[.]test/" in body and "a.test" not in body and "put it right" in body


def test_only_a_malicious_registration_gets_the_stern_text(case):
    assert notices.draft(case).kind == "hacked"
    case.origin = "malicious_registration"
    assert "Please end this use" in notices.draft(case).body


@pytest.mark.parametrize(
    "contact", ["", "a@a.test, b@b.test", "a@a.test\r\nBcc: b@b.test", '"a"@a.test', "a%b.test@a.test", "=?x?=@a.test"]
)
def test_anything_but_one_plain_contact_is_refused(case, mail_server, contact):
    Domain.objects.update(contact=contact)
    with pytest.raises(notices.NotSendable, match="contact"):
        notices.queue(case, "analyst")


def test_without_a_mail_server_the_page_says_that_nothing_is_sent(case, admin_client):
    url = f"/admin/abuse/case/notify/?ids={case.pk}"
    assert "No mail server is set up" in admin_client.get(url).text
    assert "No mail server is set up" in admin_client.post(url, follow=True).text
    outbox.send_notices()
    assert Notice.objects.get().state == "queued"


def test_an_unconfirmed_result_holds_the_notice(case, mail_server, clock):
    notices.queue(case, "analyst")
    Profile.objects.update(unconfirmed=True)
    outbox.send_notices()
    assert mail_server.received == []
    Profile.objects.update(unconfirmed=False)
    clock.shift(timedelta(hours=1))
    outbox.send_notices()
    assert len(mail_server.received) == 1


@pytest.mark.parametrize("change", ["contact", "verdict"])
def test_a_queued_notice_is_cancelled_when_things_change(case, mail_server, change):
    notices.queue(case, "analyst")
    Domain.objects.update(contact="new@a.test") if change == "contact" else verdicts.reverse([case.pk], "analyst")
    outbox.send_notices()
    assert (mail_server.received, Notice.objects.get().state) == ([], "cancelled")


def test_nothing_leaves_before_the_operator_is_recorded(case, mail_server):
    notices.queue(case, "analyst")
    send_queued()
    assert (mail_server.received, Notice.objects.get().state) == ([], "queued")


def test_tasks_that_race_send_one_mail(transactional_db, case, mail_server):
    def work(_):
        with suppress(notices.NotSendable):
            notices.queue(Case.objects.get(), "analyst")
        outbox.send_notices()
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(mail_server.received) == 1


def test_a_crash_after_sending_is_not_repeated(case, mail_server, monkeypatch, clock):
    def send_and_die(*arguments, send=mail.send):
        send(*arguments)
        raise SystemExit

    notices.queue(case, "analyst")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(mail, "send", send_and_die)
        outbox.send_notices()
    clock.shift(timedelta(hours=1))
    outbox.send_notices()
    assert (len(mail_server.received), Notice.objects.get().state) == (1, "uncertain")


def test_a_lost_answer_is_not_repeated(case, mail_server, clock):
    mail_server.hang_up = True
    notices.queue(case, "analyst")
    for _ in range(2):
        outbox.send_notices()
        clock.shift(timedelta(hours=1))
    assert (len(mail_server.received), Notice.objects.get().state) == (1, "uncertain")


def test_an_outage_and_a_deferral_are_retried_and_a_refusal_is_not(case, mail_server, settings, clock):
    def attempt():
        outbox.send_notices()
        clock.shift(timedelta(hours=1))
        return Notice.objects.get().state

    notices.queue(case, "analyst")
    working, settings.ZONEWATCH_SMTP = (
        settings.ZONEWATCH_SMTP,
        mail_settings.MailServer("smtp", "127.0.0.1", free_port()),
    )
    assert attempt() == "queued" and Alarm.objects.filter(cleared_at=None).exists()
    settings.ZONEWATCH_SMTP, mail_server.refusal = working, "450 later"
    assert attempt() == "queued"
    mail_server.refusal = "550 <holder@a.test> unknown"
    assert attempt() == "failed" and "holder" not in Notice.objects.get().trouble
    mail_server.refusal = None
    notices.queue(case, "analyst")
    assert attempt() == "sent" and not Alarm.objects.filter(cleared_at=None).exists()
    assert len(mail_server.received) == 1


def test_a_server_that_offers_no_tls_gets_no_password_and_no_mail(case, mail_server, settings):
    settings.ZONEWATCH_SMTP = mail_settings.MailServer(
        "smtp+starttls", "127.0.0.1", settings.ZONEWATCH_SMTP.port, "u", "p"
    )
    notices.queue(case, "analyst")
    outbox.send_notices()
    assert mail_server.received == [] and "STARTTLS" in Notice.objects.get().trouble


def test_automatic_sending_is_off_until_an_admin_turns_it_on(case, scan_site, mail_server, admin_client, clock):
    scan_site("signed.test", BAKERY, dnssec=expiring())
    Registrar.objects.create(name="Registrar One", address="abuse@one.test")
    clock.shift(timedelta(hours=1))
    prepare_notices()
    assert not Notice.objects.exists()
    form = {"automatic_abuse": "on", "automatic_faults": "on", "fault_codes": ["dnssec.expiring_signature"]}
    form |= {"language": "en", "rdap_bootstrap_url": "https://rdap.test/"}
    admin_client.post(f"/admin/abuse/noticesettings/{NoticeSettings.objects.get().pk}/change/", form)
    scan_site("b.test")
    scan_site("b.test", FAKE_SHOP)
    verdicts.decide(list(Case.objects.values_list("pk", flat=True)), "confirmed", "analyst", abuse="phishing")
    for expected in ([["holder@signed.test"]], [["holder@signed.test"], ["holder@b.test"]]):
        prepare_notices()
        outbox.send_notices()
        assert mail_server.recipients == expected
        clock.shift(timedelta(hours=1))
    assert "A signature expires on" in mail_server.received[0].get_content()


def test_a_flapping_fault_is_one_fault_and_an_unconfirmed_one_is_none(scan_site, clock):
    def scan(dnssec, days):
        scan_site("a.test", BAKERY, dnssec=dnssec)
        faults.find_faults()
        clock.shift(timedelta(days=days))
        return Fault.objects.count(), Fault.objects.filter(mended_at=None).count()

    broken, sound = Dnssec("bogus", "www has no signature."), Dnssec("secure")
    scan_site("a.test", BAKERY, dnssec=broken)
    Profile.objects.update(unconfirmed=True)
    faults.find_faults()
    assert not Fault.objects.exists()
    steps = [(broken, 1), (sound, 1), (broken, 1), (sound, 8), (broken, 1)]
    assert [scan(*step) for step in steps] == [(1, 1), (1, 0), (1, 1), (1, 0), (2, 1)]


def test_a_digest_holds_only_that_registrars_news_and_is_registered(case, scan_site, mail_server):
    scan_site("signed.test", BAKERY, dnssec=expiring())
    for name in ("undecided.test", "theirs.test", "reversed.test"):
        scan_site(name)
    Domain.objects.filter(name="theirs.test").update(registrar="Registrar Two")
    verdicts.decide_domains(["theirs.test", "reversed.test"], "confirmed", "analyst")
    scan_site("a.test", FAKE_SHOP)
    faults.find_faults()
    registrar = Registrar.objects.create(name="Registrar One", address="abuse@one.test")
    digests.queue(registrar, "analyst")
    verdicts.reverse([Case.objects.get(domain__name="reversed.test").pk], "analyst")
    outbox.send_notices()
    body = mail_server.received[0].get_content()
    assert mail_server.recipients == [["abuse@one.test"]]
    assert body.count("a[.]test: phishing") == 1 and "signed.test: Signature close to expiry" in body
    assert not any(word in body for word in ("theirs", "undecided", "reversed"))
    told = Disclosure.objects.filter(state="sent", to="Registrar One <abuse@one.test>")
    assert set(told.values_list("domain__name", flat=True)) == {"a.test", "signed.test"}
    with pytest.raises(notices.NotSendable, match="nothing new"):
        digests.queue(registrar, "analyst")


def test_a_template_reaches_nothing_but_its_placeholders(case, admin_client):
    url = f"/admin/abuse/noticetemplate/{NoticeTemplate.objects.get(kind='hacked', language='en').pk}/change/"
    assert "There is no $contact" in admin_client.post(url, {"subject": "s", "body": "$contact"}).text
    assert "must start a placeholder" in admin_client.post(url, {"subject": "s", "body": "${domain.contact}"}).text
    admin_client.post(url, {"subject": "s", "body": "{{ settings }} {0.__class__} {% debug %} $domain.contact"})
    assert notices.draft(case).body == "{{ settings }} {0.__class__} {% debug %} a[.]test.contact"


def test_defang_leaves_no_link():
    assert defang("HTTPS://a.test/?u=http://b。test") == "hxxpS[://]a[.]test/?u=hxxp[://]b[.]test"


def test_the_mail_settings_are_read_and_checked(monkeypatch):
    monkeypatch.setenv("ZONEWATCH_SMTP_URL", "smtps://me%40x:p%2F@mail.test")
    assert mail_settings.server() == mail_settings.MailServer("smtps", "mail.test", 465, "me@x", "p/")
    with pytest.raises(ImproperlyConfigured, match="MAIL_FROM"):
        mail_settings.sender()
    for url in ("mail.test", "smtp://mail.test:x", "smtp://me:secret@mail.test"):
        monkeypatch.setenv("ZONEWATCH_SMTP_URL", url)
        with pytest.raises(ImproperlyConfigured, match="SMTP_URL"):
            mail_settings.server()
