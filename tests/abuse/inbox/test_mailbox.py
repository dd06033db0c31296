from dataclasses import replace

import pytest
from django.core.exceptions import ImproperlyConfigured

from abuse.inbox import polling
from abuse.models import InboxMessage, MailboxPosition, Report
from abuse.tasks.mailbox import read_mailbox
from core.models import Alarm
from crawlerproject.mail_server import ImapServer, parse_imap_url
from tests.abuse.inbox.mails import mail


@pytest.mark.full
def test_each_mail_is_read_once_even_if_a_person_saw_it_first(imap_server, monkeypatch):
    monkeypatch.setattr(polling, "MAX_BYTES", 5000)
    imap_server.deliver(mail("long " * 2000, subject="Huge"))
    imap_server.deliver(mail())
    with imap_server.client() as person:
        person.select()
        person.fetch("2", "(BODY[])")
    read_mailbox()
    imap_server.deliver(mail("https://b.test/kit"))
    read_mailbox()
    MailboxPosition.objects.update(uid_validity=1, last_uid=900)  # as after a move to another server
    imap_server.deliver(mail("https://b.test/more"))
    read_mailbox()
    assert sorted(map(str, Report.objects.all())) == ["https://a.test/kit", "https://b.test/kit", "https://b.test/more"]
    assert InboxMessage.objects.get(kind="unreadable").subject == "Huge"
    InboxMessage.objects.all().delete()
    read_mailbox()
    assert not InboxMessage.objects.exists() and not Alarm.objects.exists()


@pytest.mark.full
def test_tls_is_verified_and_trouble_raises_an_alarm(imap_server, settings, monkeypatch):
    def trouble(server):
        settings.ZONEWATCH_IMAP = server
        read_mailbox()
        return " ".join(Alarm.objects.filter(cleared_at=None).values_list("message", flat=True))

    imap_server.deliver(mail())
    starttls = replace(settings.ZONEWATCH_IMAP, scheme="imap+starttls", host="localhost")
    tls = replace(starttls, scheme="imaps", port=imap_server.tls_port)
    assert "verify failed" in trouble(starttls) and "verify failed" in trouble(tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(imap_server.bundle))
    assert "Authentication failed" in trouble(replace(tls, password="wrong"))
    assert "doesn't exist" in trouble(replace(tls, folder="Not there"))
    assert (trouble(tls), trouble(starttls), Report.objects.count()) == ("", "", 1)


def test_the_setting_is_read_and_checked():
    expected = ImapServer("imaps", "mail.test", 993, "me@x", "p/", "Abuse desk")
    assert parse_imap_url("imaps://me%40x:p%2F@mail.test/Abuse%20desk") == expected
    for url in ("imaps://mail.test", "imap://me:p@mail.test", "imaps://me:p@mail.test/a%22%0D%0Ab"):
        with pytest.raises(ImproperlyConfigured, match="IMAP_URL"):
            parse_imap_url(url)
