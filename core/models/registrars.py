"""Who belongs to a registrar, and whether such users are let in."""

from django.conf import settings
from django.db import models


class Membership(models.Model):
    """Confines a user to one registrar's domains, whatever other rights that user has."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    registrar = models.CharField(max_length=200, db_index=True)  # as the imported domains spell it

    class Meta:
        default_permissions = ()
        # An empty name would match every domain whose registrar is not known.
        constraints = [models.CheckConstraint(condition=~models.Q(registrar=""), name="membership_has_registrar")]

    def __str__(self) -> str:
        return self.registrar

    @classmethod
    def registrar_of(cls, user_id: int | None) -> str | None:
        if user_id is None:
            return None
        return cls.objects.filter(pk=user_id).values_list("registrar", flat=True).first()


class RegistrarAccess(models.Model):
    """Whether registrars may sign in and use their tokens. There is at most one row."""

    enabled = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = "registrars' access"
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return "on" if self.enabled else "off"

    @classmethod
    def is_on(cls) -> bool:
        return cls.objects.filter(enabled=True).exists()
