"""Host names in a form in which an index finds all that lie under a domain."""

from urllib.parse import urlsplit

from django.db.models import Q

from scans.probes.render.facts import original_url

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
