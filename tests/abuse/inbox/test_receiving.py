from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from abuse import notices, outbox, verdicts
from abuse.inbox.receiving import receive
from abuse.models import Case, InboxMessage, Notice, Report
from core.models import Alarm
from tests.abuse.inbox.mails import bounce, mail


@pytest.fixture
def sent(scan_site, mail_server):
    """A notice about a.test, as its recipient got it."""
    scan_site("a.test")
    notices.queue(verdicts.decide_domains(["a.test"], "confirmed", "analyst")[0], "analyst")
    outbox.send_notices()
    return mail_server.received[0]


def test_a_report_opens_a_case_once_and_shows_there_as_text(admin_client):
    report = mail("<script>x</script> \0 https://a.test/kit", Auto_Submitted="auto-generated")
    receive(report.as_bytes())
    receive(b"Received: by another route\n" + report.as_bytes())
    case = Case.objects.get()
    assert list(Report.objects.values_list("url", "source", "threat")) == [("https://a.test/kit", "mail", "phishing")]
    assert (case.source, case.inbox_links.get().message.needs_attention) == ("mail", False)
    for url in (
        f"/admin/abuse/case/{case.pk}/change/",
        f"/admin/abuse/inboxmessage/{InboxMessage.objects.get().pk}/change/",
    ):
        page = admin_client.get(url).text
        assert "&lt;script&gt;x" in page and "cert@tank.test" in page
    for query in (f"links__case={case.pk}", "q=a.test"):
        assert ">Phishing</a>" in admin_client.get(f"/admin/abuse/inboxmessage/?{query}").text


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (mail("https://never-imported.test/").as_bytes(), "not imported yet"),
        (mail("\n".join(f"https://a.test/{n}" for n in range(401))).as_bytes(), "over 400 reports"),
        (b"From: a@tank.test\n" + b"Content-Type: message/rfc822\n\n" * 400 + b"https://a.test/", "too deeply"),
        (b"From: a@tank.test\nContent-Type: text/plain" + b'; a=";' * 9000 + b"\n\nhello", "too long"),
        (b"\xff\0\xfe", "No domain or URL"),
    ],
)
def test_mail_that_reports_nothing_waits_for_a_person(source, result):
    receive(source)
    message = InboxMessage.objects.get()
    assert message.needs_attention and result in message.result and not Report.objects.exists()


def test_replies_join_their_case_and_report_nothing(sent, mail_server):
    receive(mail("Fixed. https://b.test/proof", "me@private.test", "Hello", In_Reply_To=sent["Message-ID"]).as_bytes())
    receive(mail("We are on it.", "tickets@a.test", f"[#81] Re: {sent['Subject']}").as_bytes())
    receive(mail("Me too.", "stranger@b.test", f"Re: {sent['Subject']}").as_bytes())
    joined = Case.objects.get().inbox_links.order_by("pk").values_list("message__kind", "message__sender")
    assert list(joined)[:2] == [("reply", "me@private.test"), ("reply", "tickets@a.test")]
    assert InboxMessage.objects.get(sender="stranger@b.test").notice is None
    assert not Report.objects.filter(domain__name="b.test").exists() and len(mail_server.received) == 1


def test_automatic_answers_and_our_own_mail_start_nothing(sent):
    receive(sent.as_bytes())
    receive(mail("I am away. Ask https://b.test/desk", Auto_Submitted="auto-replied").as_bytes())
    receive(mail("Ask https://b.test/desk", subject="Automatic reply: hello").as_bytes())
    receive(bounce(mail(Message_ID="<other@else.test>")))
    assert InboxMessage.objects.filter(needs_attention=False).count() == 4
    assert not Report.objects.exists() and Notice.objects.get().state == "sent"


def test_a_bounce_fails_its_notice_and_a_delay_does_not(sent, admin_client):
    receive(bounce(sent, "delayed", "4.4.1"))
    assert Notice.objects.get().state == "sent"
    receive(bounce(sent, status="5.7.26"))
    assert (Notice.objects.get().state, Notice.objects.get().trouble) == ("failed", "It bounced (5.7.26).")
    assert Case.objects.get().inbox_links.count() == 2 and not Report.objects.exists()
    assert "SPF" in Alarm.objects.get(cleared_at=None).message
    chosen = list(InboxMessage.objects.values_list("pk", flat=True))
    admin_client.post("/admin/abuse/inboxmessage/", {"action": "mark_as_handled", "_selected_action": chosen})
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_messages_are_erased_with_any_domain_that_they_name_and_expire_as_content(time_machine, content_store):
    time_machine.move_to(timezone.now())
    receive(mail().as_bytes())
    receive(mail("https://b.test/x, which imitates www[.]a[.]test").as_bytes())
    receive(mail("https://b.test/y").as_bytes())
    call_command("erase", "a.test")
    assert [each.text for each in InboxMessage.objects.all()] == ["https://b.test/y"]
    time_machine.shift(timedelta(days=32))
    call_command("purge")
    assert not InboxMessage.objects.exists() and Report.objects.count() == 2
