"""Hands a message to a channel: our own mail server, or any service that Apprise knows."""

import logging
from typing import TYPE_CHECKING

from abuse import mail
from abuse.models import AlertChannel
from abuse.notice_templates import MailText
from abuse.notices import NO_MAIL
from core.encryption import WrongKey

if TYPE_CHECKING:
    from apprise import Apprise

TIMEOUT = 30

logging.getLogger("apprise").addFilter(lambda _: False)  # its records hold parts of the URL, which is a secret


class NotDelivered(Exception):
    """The channel did not take the message. The text holds nothing of its URL."""


def _apprise(url: str) -> "Apprise | None":
    from apprise import Apprise, AppriseAsset

    name = "zonewatch"
    asset = AppriseAsset(app_id=name, app_desc=name, async_mode=False, http_redirects=False, service_timeout=TIMEOUT)
    service = Apprise.instantiate(url, asset=asset)
    return None if service is None else Apprise(service, asset=asset)


def is_known(url: str) -> bool:
    return _apprise(url) is not None


def _send_mail(address: str, text: MailText) -> None:
    if not mail.is_set_up():
        raise NotDelivered(NO_MAIL)
    try:
        mail.send(address, text.subject, text.body)
    except (mail.NotSent, mail.MaybeSent) as error:
        raise NotDelivered(str(error)) from None


def send(channel: AlertChannel, text: MailText) -> None:
    """Sends one message. Raises NotDelivered."""
    from scans.importers.downloads import urls_unlogged

    if channel.address:
        _send_mail(channel.address, text)
        return
    try:
        apprise = _apprise(channel.url)
    except WrongKey as error:
        raise NotDelivered(str(error)) from None
    if apprise is None:
        raise NotDelivered("Its URL is missing or not valid.")
    with urls_unlogged():
        # Told that the body is plain text, Apprise escapes it for services that read HTML or Markdown.
        if not apprise.notify(text.body, text.subject, body_format="text"):
            raise NotDelivered("The service could not be reached, or did not accept the message.")
