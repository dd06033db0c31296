"""Encrypts stored secrets with a key that is kept outside the database."""

import base64
import hashlib
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from core.models import KeyCheck

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

log = logging.getLogger(__name__)

PREFIX = "fernet:"


class WrongKey(Exception):
    """This machine's key is missing, or is not the one that the stored secrets were encrypted with."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"The encryption key on {settings.ZONEWATCH_HOST_NAME} {problem}. Set ZONEWATCH_ENCRYPTION_KEY to the key "
            "of this database. If that is lost, run `zonewatch secrets --forget`."
        )


def key_file() -> Path:
    return settings.ZONEWATCH_HOME / "encryption_key"


def _keys() -> list[str]:
    if settings.ZONEWATCH_ENCRYPTION_KEYS:
        return settings.ZONEWATCH_ENCRYPTION_KEYS
    try:
        return key_file().read_text(errors="replace").split()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise WrongKey(f"cannot be read ({error.strerror})") from None


def _make_key_file() -> None:
    with tempfile.NamedTemporaryFile("w", dir=settings.ZONEWATCH_HOME, prefix=".encryption_key.") as draft:
        draft.write(secrets.token_urlsafe(32))
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):  # another process was first, and both use its key
            os.link(draft.name, key_file())
    if not settings.ZONEWATCH_EMBEDDED:
        log.warning("Made the key %s. Set ZONEWATCH_ENCRYPTION_KEY to its text on every machine.", key_file())


def _cipher() -> "MultiFernet":
    """Gives a cipher that encrypts with the first key, and decrypts with any."""
    from cryptography.fernet import Fernet, MultiFernet

    if not (keys := _keys()):
        raise WrongKey("is missing")
    digests = [hashlib.sha256(key.encode()).digest() for key in keys]
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def _seal(text: str) -> str:
    return PREFIX + _cipher().encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str:
    """Gives the secret back. Raises WrongKey."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(ciphertext.removeprefix(PREFIX).encode()).decode()
    except InvalidToken:
        raise WrongKey("does not fit the stored secrets") from None


def encrypt(text: str) -> str:
    """Encrypts a secret. The first one ties the database to the key, which is made then if there is none.

    Raises WrongKey, so that a machine with a key of its own cannot store what the others could not read.
    """
    check = KeyCheck.objects.first()
    if not check:
        if not _keys():
            _make_key_file()
        check, _ = KeyCheck.objects.get_or_create(pk=1, defaults={"ciphertext": _seal("zonewatch")})
    decrypt(check.ciphertext)
    return _seal(text)
