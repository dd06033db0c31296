"""Asks RDAP who takes abuse reports for an IP address (RFC 9082, 9083 and 9224)."""

import io
import ipaddress
from collections import deque
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from abuse import mail
from core.text import clean
from scans.importers.rows import BadStatus, Unreadable

T = TypeVar("T")

_MAX_BYTES = 2**20
_SECONDS = 10


class LookupFailed(Exception):
    """RDAP could not tell. That differs from an answer without an abuse contact."""


@dataclass(frozen=True, slots=True)
class AbuseContact:
    name: str = ""
    email: str = ""  # empty: the network publishes none
    country: str = ""


class _Bootstrap(msgspec.Struct):
    services: list[tuple[list[str], list[str]]]  # networks, and the base URLs of their servers


class _Entity(msgspec.Struct, rename="camel"):
    roles: list[str] | None = None
    vcard_array: tuple[str, list[list[Any]]] | None = None
    entities: "list[_Entity] | None" = None

    def values(self, name: str) -> list[str]:
        """Lists a property of its jCard (RFC 7095), the preferred value first."""
        properties = self.vcard_array[1] if self.vcard_array else []
        found = [each for each in properties if len(each) > 3 and each[0] == name and isinstance(each[3], str)]
        found.sort(key=lambda each: not (isinstance(each[1], dict) and str(each[1].get("pref")) == "1"))
        return [each[3].strip() for each in found]


class _Network(msgspec.Struct, rename="camel"):
    object_class_name: str
    name: str | None = None
    country: str | None = None
    entities: list[_Entity] | None = None


def _get(url: str, shape: type[T]) -> T:
    from scans.importers.downloads import download  # it loads requests, which most commands do not need

    body = io.BytesIO()
    download(url, "Accept: application/rdap+json, application/json", body, max_bytes=_MAX_BYTES, seconds=_SECONDS)
    try:
        return msgspec.json.decode(body.getvalue(), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise Unreadable("The answer is not RDAP.") from None


def _abuse_contact(network: _Network) -> AbuseContact:
    """Finds the nearest abuse contact. ARIN nests it in the network's holder, and the others do not."""
    entities = network.entities or []
    holders = [name for each in entities if "registrant" in (each.roles or ()) for name in each.values("fn")]
    name = clean(network.name or next(iter(holders), ""), 200)
    country = clean(network.country or "", 2)
    waiting = deque(entities)
    while waiting:
        entity = waiting.popleft()
        waiting.extend(entity.entities or ())
        if "abuse" in (entity.roles or ()):
            for email in entity.values("email"):
                if len(email) <= 254 and mail.mailbox(email):
                    return AbuseContact(name, email, country)
    return AbuseContact(name, "", country)


class Client:
    """Looks up addresses. It fetches each bootstrap file once, from the folder at `bootstrap_url`."""

    def __init__(self, bootstrap_url: str) -> None:
        self.bootstrap_url = bootstrap_url.removesuffix("/")
        self._bootstraps: dict[int, _Bootstrap] = {}

    def _server_for(self, address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str | None:
        """Finds the server of the longest matching prefix. It has to use TLS if the bootstrap file came by it."""
        if address.version not in self._bootstraps:
            self._bootstraps[address.version] = _get(f"{self.bootstrap_url}/ipv{address.version}.json", _Bootstrap)
        schemes = ("https", urlsplit(self.bootstrap_url).scheme)
        matches = []
        for prefixes, urls in self._bootstraps[address.version].services:
            usable = [url for scheme in schemes for url in urls if url.startswith(f"{scheme}://")]
            networks = [ipaddress.ip_network(prefix, strict=False) for prefix in prefixes]
            matches += [(network.prefixlen, usable[0]) for network in networks if usable and address in network]
        return max(matches)[1] if matches else None

    def look_up(self, address: str) -> AbuseContact:
        """Returns the abuse contact of the network that holds the address. Raises LookupFailed."""
        try:
            server = self._server_for(ipaddress.ip_address(address))
        except (Unreadable, ValueError) as error:
            raise LookupFailed(clean(f"The RDAP bootstrap file cannot be used. {error}", 300)) from None
        if not server:
            return AbuseContact()
        try:
            return _abuse_contact(_get(f"{server.removesuffix('/')}/ip/{address}", _Network))
        except Unreadable as error:
            if isinstance(error, BadStatus) and error.status == HTTPStatus.NOT_FOUND:
                return AbuseContact()
            raise LookupFailed(f"The RDAP server could not tell. {error}") from None
