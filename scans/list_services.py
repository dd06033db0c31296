"""The terms of the list services that need more than a plain download."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

PHISHTANK_HOSTS = {"data.phishtank.com"}
PHISHTANK_INTERVAL = timedelta(hours=6)  # it allows "a few downloads per day" without a key
CZDS_INTERVAL = timedelta(days=1)  # its terms allow one download of a zone in 24 hours
# Where to log in, by the origin of a zone's address. An ICANN password is sent nowhere else.
CZDS_LOGINS = {
    "https://czds-download-api.icann.org": "https://account-api.icann.org/api/authenticate",
    "https://czds-api.icann.org": "https://account-api.icann.org/api/authenticate",
    "https://czds-api-test.icann.org": "https://account-api-test.icann.org/api/authenticate",
}


def czds_login_url(address: str) -> str:
    """Gives "" for an address that is not at CZDS."""
    parts = urlsplit(address)
    return CZDS_LOGINS.get(f"{parts.scheme}://{parts.netloc.lower()}", "")


def is_phishtank_without_key(address: str) -> bool:
    """A key stands between /data/ and the file's name."""
    parts = urlsplit(address)
    return parts.hostname in PHISHTANK_HOSTS and not re.match(r"/data/[^/]+/", parts.path)


def shortest_interval(address: str) -> timedelta:
    """Gives the time that the service wants between two downloads."""
    if is_phishtank_without_key(address):
        return PHISHTANK_INTERVAL
    return CZDS_INTERVAL if czds_login_url(address) else timedelta(0)
