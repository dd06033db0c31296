"""Writes changes to users and groups to the audit trail."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import Group, Permission, User

from core.audit import audit
from core.models import Membership


@dataclass(frozen=True)
class UserState:
    """What decides a user's access. The defaults stand for a user who does not exist yet."""

    name: str = ""
    password: str = field(default="", repr=False)
    is_superuser: bool = False
    rights: frozenset[str] = frozenset()


def _permission_names(permissions: Iterable[Permission]) -> set[str]:
    return {f"{each.content_type.app_label}.{each.codename}" for each in permissions}


def user_state(user_id: int | None) -> UserState:
    user = User.objects.filter(pk=user_id).first() if user_id else None
    if not user:
        return UserState()
    rights = _permission_names(user.user_permissions.select_related("content_type"))
    rights |= {f'the group "{group}"' for group in user.groups.all()}
    if registrar := Membership.registrar_of(user.pk):
        rights.add(f'the registrar "{registrar}"')
    if user.is_staff:
        rights.add("staff status")
    if user.is_active:
        rights.add("active status")
    return UserState(user.username, user.password, user.is_superuser, frozenset(rights))


def group_rights(group: Group) -> frozenset[str]:
    return frozenset(_permission_names(group.permissions.select_related("content_type")))


def describe_rights(name: str, before: frozenset[str], after: frozenset[str]) -> str:
    changes = {"gained": after - before, "lost": before - after}
    parts = [f"{verb} {', '.join(sorted(rights))}" for verb, rights in changes.items() if rights]
    return f"{name}: {'; '.join(parts)}" if parts else name


def audit_user(actor: str, before: UserState, user_id: int) -> None:
    """Records how the stored user differs from `before`."""
    after = user_state(user_id)
    rights = describe_rights(after.name, before.rights, after.rights)
    if not before.name:
        audit(actor, "user added", rights)
    else:
        if before.name != after.name:
            audit(actor, "user renamed", f"{before.name} to {after.name}")
        if before.rights != after.rights:
            audit(actor, "user's rights changed", rights)
        if before.password != after.password:
            audit(actor, "password changed", after.name)
    if before.is_superuser != after.is_superuser:
        audit(actor, "superuser granted" if after.is_superuser else "superuser withdrawn", after.name)


@contextmanager
def auditing_user(actor: str, user_id: int | None) -> Iterator[None]:
    """Records what the block changes about an existing user."""
    before = user_state(user_id)
    yield
    if user_id and before.name:
        audit_user(actor, before, user_id)


def reset_second_factor(user: User, actor: str) -> bool:
    """Removes the user's authenticator app and recovery codes. Returns False if there were none."""
    removed, _ = Authenticator.objects.filter(user=user).delete()
    if removed:
        audit(actor, "second factor reset", user.username)
    return bool(removed)
