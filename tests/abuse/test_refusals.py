import json
from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import mail, message_ids, notices, outbox, verdicts
from abuse.models import Notice
from abuse.refusals import is_our_fault
from core.models import Alarm


@pytest.mark.parametrize(
    ("reply", "ours"),
    [
        ("554 5.7.1 (address) Relay access denied", True),
        ("454 4.7.1 (address) Relay access denied", True),
        ("530 Must issue a STARTTLS command first", True),
        ("550 relay not permitted", True),
        ("553 sorry, that domain is not in my list (#5.7.1)", True),
        ("550 5.1.0 (address) Sender address rejected: User unknown in virtual mailbox table", True),
        ("553 5.1.8 Domain does not exist", True),
        ("550 Administrative prohibition", True),
        ("554 Message rejected as spam", True),
        ("550 5.1.1 (address) Recipient address rejected: User unknown in relay recipient table", False),
        ("550 5.1.2 Host 10.5.7.1 knows no such domain", False),
        ("552 5.2.2 Mailbox full", False),
        ("550 Unrouteable address", False),
        ("450 later", False),
    ],
)
def test_whose_fault_a_refusal_is(reply, ours):
    assert is_our_fault(int(reply[:3]), reply[4:]) is ours


@pytest.fixture
def notice(scan_site, mail_server, time_machine):
    time_machine.move_to(timezone.now())
    scan_site("a.test")
    notices.queue(verdicts.decide_domains(["a.test"], "confirmed", "analyst")[0], "analyst")
    return Notice.objects.get()


@pytest.mark.parametrize("step", ["refusal", "data_refusal"])
def test_a_relay_that_refuses_us_keeps_the_queue_and_raises_an_alarm(notice, mail_server, time_machine, step):
    setattr(mail_server, step, "554 5.7.1 <holder@a.test>: Relay access denied for a.test")
    for _ in range(9):
        outbox.send_notices()
        time_machine.shift(timedelta(hours=1))
    assert Notice.objects.get().state == "queued" and "554 5.7.1" in Notice.objects.get().trouble
    assert "a.test" not in Alarm.objects.get(cleared_at=None).message
    setattr(mail_server, step, None)
    outbox.send_notices()
    assert len(mail_server.received) == 1 and not Alarm.objects.filter(cleared_at=None).exists()


def test_a_notice_is_found_by_its_message_id_and_by_no_other(notice, mail_server):
    outbox.send_notices()
    assert message_ids.find_notice(mail_server.received[0]["Message-ID"]) == notice
    assert message_ids.find_notice(f"<notice.{notice.pk}.{'0' * 24}@registry.test>") is None


def test_xarf_goes_as_a_feedback_report(mail_server):
    mail.send("abuse@hoster.test", "Phishing", "Please look.", xarf='{"type": "phishing"}')
    [message] = mail_server.received
    text, feedback, report = message.iter_parts()
    assert (message.get_content_type(), message.get_param("report-type")) == ("multipart/report", "feedback-report")
    assert "Please look." in text.get_content() and feedback.get_payload(0)["Feedback-Type"] == "xarf"
    assert (report.get_filename(), json.loads(report.get_content())) == ("xarf.json", {"type": "phishing"})
