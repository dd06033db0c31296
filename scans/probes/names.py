"""Domain names: their one stored form, the form that people read, and the site that a host belongs to."""

import ipaddress
import re
from functools import cache, lru_cache

import idna
from publicsuffixlist import PublicSuffixList

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_PLAIN_NAME = re.compile(rf"(?:{_LABEL}\.)*(?![0-9]+\Z){_LABEL}")
_ODD_CHARACTER = re.compile(r"[^a-z0-9-]")


class BadName(ValueError):
    """Text that is no domain name. The message is the cause, written for the person who supplied the name."""


def normalise(text: str) -> str:
    """Gives the lower-case A-label form without a final dot. Any `xn--` label is taken as given."""
    name = text.strip()
    if name.isascii():
        name = name.lower().removesuffix(".")
    else:
        try:
            labels = idna.uts46_remap(name, std3_rules=False).removesuffix(".").split(".")
            name = ".".join(label if label.isascii() else idna.alabel(label).decode() for label in labels)
        except (idna.IDNAError, ValueError) as error:
            raise BadName(f"it is not a valid international name ({error})") from None
    if len(name) > 253 or not _PLAIN_NAME.fullmatch(name):
        raise BadName(_fault(name))
    return name


def _fault(name: str) -> str:
    if not name:
        return "it is empty"
    if "://" in name:
        return "it is a URL, not a domain name"
    if is_address(name):
        return "it is an IP address, not a domain name"
    if len(name) > 253:
        return "it is longer than 253 characters"
    for label in name.split("."):
        if odd := _ODD_CHARACTER.search(label):
            return f"it holds {'a space' if odd[0] == ' ' else repr(odd[0])}"
        if not label:
            return "it has an empty label"
        if len(label) > 63:
            return "it has a label longer than 63 characters"
        if label.startswith("-") or label.endswith("-"):
            return "it has a label that starts or ends with a hyphen"
    return "its last label is a number"


def is_address(host: str) -> bool:
    if ":" not in host and not host[-1:].isdigit():
        return False
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def to_unicode(name: str) -> str:
    """Gives the form for display. A name that IDNA 2008 rejects stays in its A-label form."""
    try:
        return idna.decode(name) if "xn--" in name else name
    except (idna.IDNAError, ValueError):
        return name


def parent_of(name: str) -> str:
    """Gives the name without its first label; the root is the empty string."""
    return name.partition(".")[2]


@cache
def _suffixes(only_icann: bool = True) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann)


def is_public_suffix(name: str) -> bool:
    return _suffixes().privatesuffix(name) is None


@lru_cache(maxsize=2048)
def site_of(host: str) -> str:
    """Gives the name that was registered with a registry. An address, or a public suffix, stands for itself."""
    return host if is_address(host) else _suffixes().privatesuffix(host) or host


@lru_cache(maxsize=2048)
def owner_of(host: str) -> str:
    """Gives the name that the host's owner holds: under a shared suffix such as wixsite.com, the customer's.

    This is the web's unit of politeness.
    """
    if is_address(host):
        return host
    owner = _suffixes(only_icann=False).privatesuffix(host) or host
    is_suffix_owners_www = owner.startswith("www.") and owner != site_of(host)
    return parent_of(owner) if is_suffix_owners_www else owner
