"""Hands one message to the operator's mail server, and tells "not sent" from "may have been sent"."""

import contextlib
import re
import smtplib
import ssl
from email import policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from django.conf import settings

from abuse.refusals import is_our_fault
from scans import probe_setup
from scans.probes.names import BadName, normalise
from scans.probes.smtp.helo import address_literal
from scans.probes.text import clean, from_wire

TIMEOUT = 30
_LOCAL_PART = re.compile(r"[\w!#$&'*+/=?^`{|}~-]+(?:\.[\w!#$&'*+/=?^`{|}~-]+)*", re.ASCII)


class NotSent(Exception):
    """The server certainly did not take the message."""

    def __init__(self, reason: str, *, is_permanent: bool = False, server_down: bool = False) -> None:
        super().__init__(clean(reason, 300))
        self.is_permanent = is_permanent
        self.server_down = server_down


class Refused(NotSent):
    """The server works, but its policy is against us or our message. That is not the recipient's fault."""


class MaybeSent(Exception):
    """The connection broke after the message had been offered."""


def is_set_up() -> bool:
    return settings.ZONEWATCH_SMTP is not None


def mailbox(address: str) -> str | None:
    """Returns the address as it goes on the wire, or None unless it is exactly one plain address."""
    local, _, host = address.rpartition("@")
    if not _LOCAL_PART.fullmatch(local) or "=?" in local:
        return None
    try:
        return f"{local}@{normalise(host)}"
    except BadName:
        return None


def _sender_address() -> str:
    _, address = parseaddr(settings.ZONEWATCH_MAIL_FROM)
    return address


def _attach_xarf(message: EmailMessage, report: str) -> None:
    """Makes the message an abuse report (RFC 5965), in the way that XARF asks for."""
    message.make_mixed()
    fields = f"Feedback-Type: xarf\r\nUser-Agent: zonewatch/{settings.ZONEWATCH_VERSION}\r\nVersion: 1\r\n"
    feedback = EmailMessage(message.policy)
    feedback["Content-Type"] = "message/feedback-report"
    feedback.set_payload(fields)
    message.attach(feedback)
    message.add_attachment(report.encode(), "application", "json", filename="xarf.json")
    message.replace_header("Content-Type", "multipart/report; report-type=feedback-report")


def _compose(to: str, subject: str, body: str, local_id: str, xarf: str) -> bytes:
    domain = _sender_address().rpartition("@")[2]
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    message["From"] = settings.ZONEWATCH_MAIL_FROM
    message["To"] = to
    message["Subject"] = subject
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{local_id}@{domain}>" if local_id else make_msgid(domain=domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, cte="quoted-printable")
    if xarf:
        _attach_xarf(message, xarf)
    return message.as_bytes()


def _connect(stack: contextlib.ExitStack) -> smtplib.SMTP:
    server = settings.ZONEWATCH_SMTP
    # With no name, smtplib would ask this machine's resolver for one.
    helo = probe_setup.helo_name() or "localhost"
    assert server
    client: smtplib.SMTP
    if server.scheme == "smtps":
        client = smtplib.SMTP_SSL(server.host, server.port, helo, timeout=TIMEOUT, context=ssl.create_default_context())
    else:
        client = smtplib.SMTP(server.host, server.port, helo, TIMEOUT)
    stack.callback(client.close)
    if client.sock and not probe_setup.helo_name():
        client.local_hostname = address_literal(client.sock.getsockname()[0])
    if server.scheme == "smtp+starttls":
        client.starttls(context=ssl.create_default_context())
    client.ehlo_or_helo_if_needed()
    if server.user:
        client.login(server.user, server.password)
    return client


def _check_reply(code: int, text: bytes | str, *, server_down: bool = False) -> None:
    if not 200 <= code < 300:
        # Users who may not see contacts can read this text.
        answer = re.sub(r"\S+@\S+", "(address)", from_wire(text) if isinstance(text, bytes) else text)
        reason = f"The mail server answered {code} {answer}"
        if server_down or code < 400:
            raise NotSent(reason, server_down=True)
        if is_our_fault(code, answer):
            raise Refused(reason)
        raise NotSent(reason, is_permanent=code >= 500)


def send(address: str, subject: str, body: str, local_id: str = "", xarf: str = "") -> None:
    """Sends one message. `local_id` is the start of its Message-ID, and `xarf` a report to attach, as JSON."""
    if not (to := mailbox(address)):
        raise NotSent("The address is not one plain e-mail address.", is_permanent=True)
    message = _compose(to, subject, body, local_id, xarf)
    with contextlib.ExitStack() as stack:
        try:
            client = _connect(stack)
            _check_reply(*client.mail(_sender_address()), server_down=True)
            _check_reply(*client.rcpt(to))
        except (OSError, UnicodeError) as error:  # smtplib's own errors are OSErrors
            raise NotSent(f"The mail server cannot be used: {error}", server_down=True) from error
        text: bytes | str
        try:
            code, text = client.data(message)
        except smtplib.SMTPDataError as error:
            code, text = error.smtp_code, error.smtp_error
        except OSError as error:
            raise MaybeSent(f"The connection broke before the mail server had answered: {error}") from error
        if code < 0:
            raise MaybeSent("The mail server's answer could not be read.")
        _check_reply(code, text)
        with contextlib.suppress(OSError):
            client.quit()
