"""The model field for a secret."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.query_utils import DeferredAttribute

from core.encryption import PREFIX, decrypt, encrypt


class Ciphertext(str):
    """A value as the database holds it."""


class _DecryptOnAccess(DeferredAttribute):
    """Lets a row be loaded without the key. Only reading the secret needs it."""

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        return decrypt(value) if isinstance(value, Ciphertext) else value

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self.field.attname] = value


class EncryptedField(models.TextField[str, str]):
    """Text that is encrypted in the database. An empty text stays empty, and `values()` gives the Ciphertext."""

    descriptor_class = _DecryptOnAccess

    def to_python(self, value: Any) -> Any:
        return Ciphertext(value) if isinstance(value, str) and value.startswith(PREFIX) else value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return self.to_python(value)

    def validate(self, value: Any, model_instance: Any) -> None:
        # It would be decrypted and sent to an address of the typist's choice.
        if isinstance(value, Ciphertext):
            raise ValidationError("Enter the secret itself, not its encrypted form.")
        super().validate(value, model_instance)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if isinstance(value, Ciphertext):
            return str(value)
        if isinstance(value, str) and value:
            return encrypt(value)
        return super().get_db_prep_save(value, connection)

    def value_to_string(self, obj: models.Model) -> str:
        """Keeps the secret encrypted in what `dumpdata` writes."""
        value = self.value_from_object(obj)
        return encrypt(value) if value else ""

    def get_lookup(self, lookup_name: str) -> Any:
        """Refuses comparisons, which would never match: each encryption of a text is different."""
        return super().get_lookup(lookup_name) if lookup_name == "isnull" else None
