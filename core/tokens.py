"""API tokens. A scope only ever narrows: what a token may do is checked against its user on each request."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from core.audit import audit
from core.models import Membership, RegistrarAccess, Token
from core.text import clean

SCOPES = {
    "read": "read domains, records, history, runs, imports and the proof of retention",
    "contacts": "see domains' contacts and holders as well",
    "scan": "start, pause, resume and cancel runs",
    "import": "import domains, and confirm or discard a refused import",
    "screen": "score names before they are delegated",
    "report": "report suspicious domains",
    "cases": "read abuse cases",
    "verdicts": "confirm and dismiss abuse cases",
    "hunt": "search the stored pages, look up indicators, and read standing rules",
    "metrics": "read the Prometheus metrics",
}
LONGEST = 3650  # days
REGISTRARS_SHUT_OUT = "The registry has turned off access for registrars."


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def issue(user: User, name: str, scopes: Collection[str], actor: str, days: int | None = None) -> tuple[Token, str]:
    """Creates a token, and gives it with its secret, which cannot be had again. Raises ValueError."""
    if unknown := set(scopes) - SCOPES.keys():
        raise ValueError(f"there is no scope {min(unknown)!r}; choose from {', '.join(SCOPES)}")
    if not scopes:
        raise ValueError(f"name at least one scope of {', '.join(SCOPES)}")
    if days is not None and not 1 <= days <= LONGEST:
        raise ValueError(f"a token lasts from 1 to {LONGEST} days")
    if not user.is_active:
        raise ValueError(f"the account {user} is not active")
    secret = f"zw_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=user,
        name=clean(name, 100),
        scopes=sorted(set(scopes)),
        prefix=secret[:9],
        digest=_digest(secret),
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    audit(actor, "issued a token", f"{token} for {user}: {', '.join(token.scopes)}")
    return token, secret


def revoke(token: Token, actor: str) -> bool:
    """Revokes a token. Gives False if it was revoked already."""
    revoked = Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())
    if revoked:
        audit(actor, "revoked a token", f"{token} of {token.user}")
    return bool(revoked)


def find_valid(secret: str) -> Token | None:
    token = Token.objects.select_related("user").filter(digest=_digest(secret)).first()
    if not token or token.state != "valid" or not token.user.is_active:
        return None
    if not token.used_at or timezone.now() - token.used_at > timedelta(minutes=1):
        Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token


def refusal(token: Token, scope: str, *permissions: str) -> str:
    """Says why the token may not do this; empty if it may."""
    if Membership.registrar_of(token.user_id):
        return "A registrar's token opens only the routes under /api/v1/registrar/."
    if scope not in token.scopes:
        return f"This token lacks the scope {scope!r}."
    missing = [permission for permission in permissions if not token.user.has_perm(permission)]
    return f"This token's user lacks the permission {', '.join(missing)}." if missing else ""


def registrar_refusal(token: Token, scope: str) -> str:
    """Says why the token may not read its registrar's data; empty if it may."""
    if not Membership.registrar_of(token.user_id):
        return "This token's user belongs to no registrar."
    if not RegistrarAccess.is_on():
        return REGISTRARS_SHUT_OUT
    return "" if scope in token.scopes else f"This token lacks the scope {scope!r}."
