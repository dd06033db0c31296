"""Reads the settings for single sign-on."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from crawlerproject import environment as env

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Grant:
    """Members of the provider's group `theirs` are put in our group `ours`."""

    theirs: str
    ours: str


@dataclass(frozen=True)
class IdentityProvider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: tuple[str, ...]
    groups_claim: str
    grants: tuple[Grant, ...]


def _issuer() -> str:
    issuer = env.required("OIDC_ISSUER").rstrip("/")
    try:
        parts = urlsplit(issuer)
        valid = parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK))
    except ValueError:
        valid = False
    if not valid:
        env.refuse("OIDC_ISSUER", "expected the provider's https:// URL")
    return issuer


def _grant(text: str) -> Grant:
    theirs, _, ours = text.rpartition("=")  # an LDAP name has equals signs and commas of its own
    if not (theirs.strip() and ours.strip()):
        env.refuse("OIDC_GROUPS", "expected PROVIDER'S GROUP=OUR GROUP, with semicolons between the pairs")
    return Grant(theirs.strip(), ours.strip())


def provider() -> IdentityProvider | None:
    if not (env.text("OIDC_ISSUER") or env.text("OIDC_CLIENT_ID")):
        return None
    return IdentityProvider(
        issuer=_issuer(),
        client_id=env.required("OIDC_CLIENT_ID"),
        client_secret=env.required("OIDC_CLIENT_SECRET"),
        scopes=("openid", "profile", "email", *env.items("OIDC_SCOPES")),
        groups_claim=env.text("OIDC_GROUPS_CLAIM", "groups"),
        grants=tuple(_grant(pair) for pair in env.required("OIDC_GROUPS").strip(";").split(";")),
    )
