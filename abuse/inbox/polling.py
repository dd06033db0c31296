"""Takes in the mailbox's new mail. Nothing is ever sent in answer, so no loop can start here."""

import hashlib
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from abuse.inbox import receiving
from abuse.inbox.imap import Folder, MailboxError, open_folder
from abuse.models import MailboxPosition
from abuse.suspicious.mime import MAX_BYTES
from core.alarms import clear_alarm, raise_alarm
from core.locks import Busy, exclusively
from core.pieces import let_others_write
from scans.limits import cutoffs

SECONDS_PER_ROUND = 30
_FIRST_LOOK_BACK = timedelta(days=7)
_ALARM = "desk mailbox"


def read_mailbox() -> None:
    if not settings.ZONEWATCH_IMAP:
        clear_alarm(_ALARM)
        return
    with suppress(Busy), exclusively("mailbox", wait=False):
        try:
            with open_folder() as folder:
                _read_new(folder)
        except MailboxError as error:
            raise_alarm(_ALARM, f"The mailbox cannot be read: {error}. Check the server and ZONEWATCH_IMAP_URL.")
        else:
            clear_alarm(_ALARM)


def _position(folder: Folder) -> MailboxPosition:
    server = settings.ZONEWATCH_IMAP
    assert server
    name = hashlib.sha256(f"{server.host} {server.user} {server.folder}".encode()).hexdigest()
    position, _ = MailboxPosition.objects.get_or_create(folder=name)
    if position.uid_validity != folder.uid_validity:  # the server has numbered its mail anew
        position.uid_validity = folder.uid_validity
        position.last_uid = 0
    return position


def _read_new(folder: Folder) -> None:
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    now = timezone.now()
    position = _position(folder)
    since = cutoffs()["content"]
    if not position.last_uid:  # older mail has been dealt with, and may have been erased here since
        since = max(
            since, position.caught_up_at - timedelta(days=1) if position.caught_up_at else now - _FIRST_LOOK_BACK
        )
    for uid in folder.uids(position.last_uid, since):
        if time.monotonic() > stop_at:
            return
        if folder.size(uid) > MAX_BYTES:
            receiving.receive_too_large(folder.headers(uid))
        elif source := folder.whole(uid, MAX_BYTES + 1):
            receiving.receive(source)
        position.last_uid = uid
        position.save()
        folder.mark_as_seen(uid)
        let_others_write()
    position.caught_up_at = now
    position.save()
