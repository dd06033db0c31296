"""The one form of an S3 address. Keys come from the usual AWS_* variables and files, so it holds no secret."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

_FORM = "expected s3://BUCKET/PREFIX, with ?endpoint=https://HOST:PORT&region=REGION if needed"


class Bucket(NamedTuple):
    name: str
    prefix: str
    endpoint: str
    region: str


def parse_bucket(url: str) -> Bucket:
    """Splits an s3:// URL into its parts. Raises ValueError, whose text does not repeat the URL."""
    if "@" in url:
        raise ValueError("keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the address")
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    endpoint = options.pop("endpoint", "").rstrip("/")
    region = options.pop("region", "")
    valid = (
        re.fullmatch(r"[\w.-]+", parts.netloc)
        and re.fullmatch(r"(https?://[\w.:\[\]-]+)?", endpoint)
        and re.fullmatch(r"[\w-]*", region)
    )
    if parts.scheme != "s3" or options or parts.fragment or not valid:
        raise ValueError(_FORM)
    return Bucket(parts.netloc, parts.path.strip("/"), endpoint, region)
