"""Reads ZONEWATCH_BROKER_URL. Left to itself, Celery's broker checks no certificate, and its result store fails."""

import os
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode

from crawlerproject import environment as env

_NAME = "BROKER_URL"
_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_VERIFY_MODES = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_OPTIONAL, "none": ssl.CERT_NONE}


@dataclass(frozen=True)
class RedisServer:
    url: str  # without the TLS options, since kombu would let any one of them replace all of `tls`
    tls: dict[str, Any] | None = None


def server() -> RedisServer | None:
    """Gives None for an embedded installation."""
    if not (url := env.text("BROKER_URL")):
        return None
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        env.refuse(_NAME, "expected redis://HOST:PORT/NUMBER, rediss://... or redis+socket:///PATH")
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    given = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    if not url.startswith("rediss://"):
        if given:
            env.refuse(_NAME, f"{min(given)} needs rediss://")
        return RedisServer(url)
    return RedisServer(f"{address}?{urlencode(options)}" if options else address, _tls_options(given))


def _tls_options(given: dict[str, str]) -> dict[str, Any]:
    for name in _FILES:
        if name in given and not (os.path.isfile(given[name]) and os.access(given[name], os.R_OK)):
            env.refuse(_NAME, f"{name}: {given[name]} is not a readable file")
    mode = _VERIFY_MODES.get(given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"))
    if mode is None:
        env.refuse(_NAME, f"ssl_cert_reqs is not one of {', '.join(_VERIFY_MODES)}")
    check_hostname = mode != ssl.CERT_NONE and given.get("ssl_check_hostname", "").lower() != "false"
    return {**given, "ssl_cert_reqs": mode, "ssl_check_hostname": check_hostname}
