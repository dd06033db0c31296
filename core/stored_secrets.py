"""Finds every stored secret, in order to check it, encrypt it again or give it up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.db import transaction

from core.encryption import WrongKey, decrypt, encrypt
from core.fields import Ciphertext, EncryptedField
from core.models import KeyCheck


@dataclass(frozen=True)
class FieldSecret:
    row: Any
    field: str
    ciphertext: str

    def __str__(self) -> str:
        return f'the {self.field} of the {self.row._meta.verbose_name} "{self.row}"'

    def replace(self, ciphertext: str) -> None:
        type(self.row)._base_manager.filter(pk=self.row.pk).update(**{self.field: Ciphertext(ciphertext)})

    def forget(self) -> None:
        """Empties the field, and turns off what needs it."""
        switches = {field.name: False for field in self.row._meta.fields if field.name in ("enabled", "active")}
        type(self.row)._base_manager.filter(pk=self.row.pk).update(**{self.field: ""}, **switches)


@dataclass(frozen=True)
class SecondFactorSecret:
    row: Authenticator
    key: str
    ciphertext: str

    def __str__(self) -> str:
        return f"the second factor of {self.row.user}"

    def replace(self, ciphertext: str) -> None:
        self.row.data[self.key] = ciphertext
        self.row.save(update_fields=["data"])

    def forget(self) -> None:
        Authenticator.objects.filter(user=self.row.user_id).delete()


def _stored_secrets() -> Iterator[FieldSecret | SecondFactorSecret]:
    """Yields the secrets, with their rows locked until the transaction ends."""
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, EncryptedField):
                for row in model._base_manager.select_for_update():
                    if ciphertext := vars(row)[field.attname]:
                        yield FieldSecret(row, field.name, ciphertext)
    for authenticator in Authenticator.objects.select_for_update():
        for key in authenticator.data.keys() & {"secret", "seed"}:
            yield SecondFactorSecret(authenticator, key, authenticator.data[key])


def _is_readable(ciphertext: str) -> bool:
    try:
        decrypt(ciphertext)
    except WrongKey:
        return False
    return True


@transaction.atomic
def check_secrets() -> str:
    """Decrypts every secret, and says how many there are. Raises WrongKey."""
    for check in KeyCheck.objects.all():
        decrypt(check.ciphertext)
    readable = [decrypt(secret.ciphertext) for secret in _stored_secrets()]
    return f"{len(readable)} stored, and this machine can read them" if readable else "none stored"


@transaction.atomic
def rotate_key() -> None:
    """Encrypts every secret again, with the first key. Raises WrongKey."""
    for secret in list(_stored_secrets()):
        secret.replace(encrypt(decrypt(secret.ciphertext)))
    for check in KeyCheck.objects.all():
        check.ciphertext = encrypt(decrypt(check.ciphertext))
        check.save()


@transaction.atomic
def forget_unreadable() -> list[str]:
    """Removes the secrets that this machine cannot read, and names them."""
    lost = [secret for secret in _stored_secrets() if not _is_readable(secret.ciphertext)]
    for secret in lost:
        secret.forget()
    for check in KeyCheck.objects.all():
        if not _is_readable(check.ciphertext):
            check.delete()
    return sorted({str(secret) for secret in lost})
