"""Tells whether a registration shows a privacy service in place of its holder."""

import re
from enum import Enum, auto
from functools import lru_cache

_PRIVACY_SERVICE = re.compile(
    r"privacy|by.?proxy|proxy.?(service|protect)|whois|redacted|withheld|anonymi[sz]|(id|identity).?(protect|shield)",
    re.IGNORECASE,
)


class Mask(Enum):
    NONE = auto()
    NAME = auto()  # only the holder's name or organisation says so, and anybody can choose those
    SERVICE = auto()  # the e-mail address is a service's


@lru_cache(maxsize=4096)
def mask_of(contact: str, holder_name: str, organisation: str) -> Mask:
    mailbox, _, provider = contact.lower().partition("@")
    if _PRIVACY_SERVICE.search(provider):
        return Mask.SERVICE
    if not _PRIVACY_SERVICE.search(f"{holder_name} {organisation}"):
        return Mask.NONE  # a company's own privacy@ address is no service
    return Mask.SERVICE if mailbox in ("privacy", "proxy", "whois") else Mask.NAME
