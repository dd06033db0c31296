"""Host names in a form in which an index finds all that lie under a domain."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from django.db.models import Q

from core import bulk
from scans.models import Domain
from scans.probes.certificates import describe_certificate
from scans.probes.render.facts import original_url

UNREADABLE = b"?"  # stands for the names of a certificate that cannot be parsed
_LONGEST = 300  # more than any name has, and less than an index takes


def host_key(host: str) -> bytes:
    """Gives `b"nl.example.www."` for www.example.nl. Bytes have the same order in every database and locale."""
    labels = host.lower().removesuffix(".").split(".")
    return f"{'.'.join(reversed(labels))}.".encode(errors="replace")[:_LONGEST]


def foreign_host_key(domain: str, url: str) -> bytes | None:
    """Gives the key of the URL's host, or None if that is the domain or under it."""
    try:
        key = host_key(urlsplit(original_url(url)).hostname or domain)
    except ValueError:
        return None
    return None if key.startswith(host_key(domain)) else key


def at_or_under(field: str, domain: str) -> Q:
    """Selects the rows whose key in this field is that of the domain, or of a host under it."""
    first = host_key(domain)
    return Q(**{f"{field}__gte": first, f"{field}__lt": first[:-1] + b"/"})  # which follows the dot


def foreign_host_keys(urls: Sequence[tuple[int, str]]) -> list[bytes | None]:
    """Gives `foreign_host_key` for each pair of a domain's id and a URL, which may be empty."""
    names: dict[int, str] = {}
    for chunk in bulk.chunks({domain_id for domain_id, url in urls if url}, 5000):
        names.update(Domain.objects.filter(pk__in=chunk).values_list("pk", "name"))
    return [foreign_host_key(names.get(domain_id, ""), url) if url else None for domain_id, url in urls]


def certificate_keys(der: bytes) -> set[bytes]:
    """Gives the keys of a certificate's names, without those that lie under another of them."""
    info, names = describe_certificate(der)
    if not info.not_after:
        return {UNREADABLE}
    keys = {host_key(name.removeprefix("*.")) for name in (info.subject, *names) if "." in name}
    return {key for key in keys if keys.isdisjoint(keys_above(key))}


def keys_above(key: bytes) -> list[bytes]:
    """Gives the keys of the domains that a host lies under."""
    labels = key.split(b".")[:-1]
    return [b".".join(labels[:count]) + b"." for count in range(1, len(labels))]
