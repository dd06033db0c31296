"""What API routes share. An app's `api` package has a `router`, and each of its routes says what it needs:

@router.get("/zones", response=Page[ZoneOut], auth=Needs("read", "scans.view_zone"))
def list_zones(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    zones, cursor = paging.cut(Zone.objects.all())
    return {"items": zones, "next": cursor}
"""

import base64
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet, TextChoices
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import WithJsonSchema

from core import tokens
from core.models import Token
from scans.models import Domain
from scans.probes.names import BadName, normalise

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Needs(HttpBearer):
    """Requires a token with this scope, whose user has these permissions. That user becomes `request.user`."""

    def __init__(self, scope: str, permission: str, *more: str) -> None:
        if scope not in tokens.SCOPES:
            raise ValueError(f"add {scope!r} to core.tokens.SCOPES")
        super().__init__()
        self.scope = scope
        self.permissions = (permission, *more)

    def refusal(self, token: Token) -> str:
        return tokens.refusal(token, self.scope, *self.permissions)

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if not (found := tokens.find_valid(token)):
            return None
        if reason := self.refusal(found):
            raise HttpError(403, reason)
        if "%00" in request.get_full_path():  # PostgreSQL cannot even compare such text
            raise HttpError(400, "The URL holds a NUL character.")
        request.user = found.user
        return found


class NeedsRegistrar(Needs):
    """Requires a token with this scope, whose user belongs to a registrar. No permission counts."""

    def __init__(self, scope: str) -> None:
        super().__init__(scope, "")

    def refusal(self, token: Token) -> str:
        return tokens.registrar_refusal(token, self.scope)


def _token(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token


def may(request: HttpRequest, scope: str, *permissions: str) -> bool:
    """Does the request's token have this scope and these permissions? For a part that not every caller gets."""
    return not tokens.refusal(_token(request), scope, *permissions)


def actor(request: HttpRequest) -> str:
    """Names the request's user and token, for the audit trail."""
    return f"{request.user} (token {_token(request).prefix})"


def domain_or_404(name: str) -> Domain:
    try:
        return Domain.objects.get(name=normalise(name))
    except BadName as error:
        raise HttpError(400, f"That is not a domain name: {error}.") from None
    except Domain.DoesNotExist:
        raise HttpError(404, "There is no such domain.") from None


def inline(choices: type[TextChoices]) -> WithJsonSchema:
    """Writes an enum's values into its field. The document lists enums by class name, and many are called State."""
    return WithJsonSchema({"type": "string", "enum": choices.values})


class Page(Schema, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `cursor` of the next page. Only null means that this is the last.")


def cursor_at(position: int) -> str:
    return base64.urlsafe_b64encode(position.to_bytes(9)).decode()


class Paging(Schema):
    """Pages by key and with no total, so the last page costs what the first does, and new rows shift nothing."""

    cursor: str = Field("", description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1000)

    def position(self) -> int | None:
        if not self.cursor:
            return None
        try:
            raw = base64.urlsafe_b64decode(self.cursor)
        except ValueError:
            raw = b""
        if len(raw) != 9 or (position := int.from_bytes(raw)) >= 2**57:
            raise HttpError(400, "That is not a cursor that this API gave out.")
        return position

    def cut(self, rows: QuerySet[M, Any], *, newest_first: bool = False) -> tuple[list[M], str | None]:
        """Gives one page of rows that have a whole-number key, and the cursor of the next."""
        if (position := self.position()) is not None:
            rows = rows.filter(pk__lt=position) if newest_first else rows.filter(pk__gt=position)
        found = list(rows.order_by("-pk" if newest_first else "pk")[: self.limit + 1])
        page = found[: self.limit]
        has_more = len(found) > self.limit
        return page, cursor_at(page[-1].pk) if has_more else None
