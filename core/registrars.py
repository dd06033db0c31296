"""Changes who belongs to a registrar, and whether such users are let in."""

from django.contrib.auth.models import User
from django.db import transaction

from core import tokens
from core.audit import audit
from core.models import Membership, RegistrarAccess, Token


@transaction.atomic
def set_access(enabled: bool, actor: str) -> None:
    RegistrarAccess.objects.update_or_create(pk=1, defaults={"enabled": enabled})
    audit(actor, "registrars' access", "turned on" if enabled else "turned off")


@transaction.atomic
def set_registrar(user: User, registrar: str | None, actor: str) -> None:
    """Makes the user belong to this registrar, or to none. The caller audits that with the user's other rights."""
    if Membership.registrar_of(user.pk) == registrar:
        return
    if registrar:
        Membership.objects.update_or_create(user=user, defaults={"registrar": registrar})
    else:
        Membership.objects.filter(user=user).delete()
    # They lie on the former employer's servers, and would now read another's data.
    for token in Token.objects.filter(user=user, revoked_at=None):
        tokens.revoke(token, actor)
