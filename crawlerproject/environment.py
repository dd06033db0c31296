"""Typed readers for ZONEWATCH_* variables. A bad value stops start-up and names its variable."""

import ipaddress
import math
import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

from scans.buckets import parse_bucket
from scans.probes.smtp.helo import helo_name


def refuse(name: str, problem: str) -> NoReturn:
    raise ImproperlyConfigured(f"ZONEWATCH_{name}: {problem}")


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"ZONEWATCH_{name}", "").strip() or default


def required(name: str) -> str:
    if not text(name):
        refuse(name, "the other settings of its kind need it too")
    return text(name)


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def flag(name: str, default: bool = False) -> bool:
    value = text(name, str(default)).lower()
    if value not in ("true", "yes", "1", "false", "no", "0"):
        refuse(name, f"{value!r} is neither true nor false")
    return value in ("true", "yes", "1")


def choice(name: str, options: list[str]) -> str:
    """Reads one of these options. The first is the default."""
    if (value := text(name, options[0]).lower()) not in options:
        refuse(name, f"{text(name)!r} is not one of {', '.join(options)}")
    return value


def origin(name: str) -> SplitResult | None:
    if not (value := text(name).lower().rstrip("/")):
        return None
    try:
        parts = urlsplit(value)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in value
    except ValueError:
        valid = False
    if not valid or value != f"{parts.scheme}://{parts.netloc}":
        refuse(name, "expected https://HOST or https://HOST:PORT, with no path")
    # A browser leaves the default port out of its Origin header.
    return parts._replace(netloc=parts.netloc.removesuffix(":443" if parts.scheme == "https" else ":80"))


def helo(name: str) -> str:
    if text(name) and not helo_name(text(name)):
        refuse(name, f"{text(name)!r} is neither a full host name nor an IP address")
    return text(name)


def number(name: str, default: float, minimum: float = 0) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not minimum <= value < math.inf:
        refuse(name, f"{text(name)!r} is not a number of at least {minimum:g}")
    return value


def files(name: str) -> list[str]:
    for path in items(name):
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            refuse(name, f"{path} is not a readable file")
    return items(name)


def networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(item, strict=False) for item in items(name)]
    except ValueError as error:
        refuse(name, str(error))


def servers(name: str, default_port: int) -> list[tuple[str, int]]:
    """Reads addresses with optional ports: 192.0.2.1, 192.0.2.1:5353, 2001:db8::1 or [2001:db8::1]:5353."""
    found = []
    for item in items(name):
        try:
            parts = urlsplit(f"//[{item}]" if item.count(":") > 1 and "[" not in item else f"//{item}")
            found.append((str(ipaddress.ip_address(parts.hostname or "")), parts.port or default_port))
        except ValueError:
            refuse(name, f"{item!r} is not an IP address with an optional port")
    return found


def home() -> Path:
    folder = Path(text("HOME") or platformdirs.user_data_dir("zonewatch")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        refuse("HOME", f"cannot create {folder}: {error.strerror}")
    return folder


def keys(name: str) -> list[str]:
    if any(len(key) < 32 for key in items(name)):
        refuse(name, "a key needs at least 32 random characters, such as `openssl rand -hex 32` prints")
    return items(name)


def secret_key(folder: Path) -> str:
    if key := text("SECRET_KEY"):
        return key
    path = folder / "secret_key"
    try:
        if not path.exists():
            draft = folder / f".secret_key.{os.getpid()}"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            try:
                os.link(draft, path)  # fails when another process was first, so all of them read one key
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text()
    except OSError as error:
        refuse("HOME", f"cannot keep the secret key in {folder}: {error.strerror}")


def sqlite_database(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(path),
        "OPTIONS": {
            # Deferred transactions fail with "database is locked" whatever the timeout.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;"
                # Scans change the same pages round after round, and a checkpoint copies each only once.
                "PRAGMA wal_autocheckpoint=10000;"
            ),
        },
    }


def postgresql_database(url: str, name: str = "DATABASE_URL") -> dict[str, Any]:
    """Reads a URL as libpq does, with one server or several separated by commas."""
    # urlsplit takes only one host, so the list is cut out first.
    if not (match := re.fullmatch(r"(?is)(postgres(?:ql)?://(?:[^/?#]*@)?)([^/?#]*)(/+[^/?#].*)", url)):
        refuse(name, "expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    before, listed, after = match.groups()
    try:
        parts = urlsplit(before + after)
        servers = [urlsplit(f"//{server}") for server in listed.split(",")]
        ports = [str(server.port or "") for server in servers]
    except ValueError:
        refuse(name, "not a valid URL")
    hosts = [unquote(server.hostname or "") for server in servers]
    options = dict(parse_qsl(parts.query))
    host = options.pop("host", ",".join(hosts))
    if "," in host + options.get("hostaddr", ""):
        options.setdefault("target_session_attrs", "read-write")  # or libpq would settle for a standby
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": unquote(parts.path.lstrip("/")),
        "USER": options.pop("user", unquote(parts.username or "")),
        "PASSWORD": options.pop("password", unquote(parts.password or "")),
        "HOST": host,
        "PORT": options.pop("port", ",".join(ports) if len(ports) > 1 else servers[0].port or ""),
        "OPTIONS": {"connect_timeout": 5, **options},
    }


def content_store(folder: Path, location: str = "", name: str = "CONTENT_STORE") -> dict[str, Any]:
    location = location or text("CONTENT_STORE", str(folder / "content"))
    if "://" not in location:
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": location}}
    try:
        bucket = parse_bucket(location)
    except ValueError as error:
        refuse(name, str(error))
    if not find_spec("storages"):
        refuse(name, "S3 needs an extra: pip install 'zonewatch[s3]'")
    options = {
        "bucket_name": bucket.name,
        "location": bucket.prefix,
        "endpoint_url": bucket.endpoint or None,
        "region_name": bucket.region or None,
        "max_memory_size": 16 << 20,  # an open file that is larger goes to disk; by default none does
    }
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}


def journal(folder: Path) -> dict[str, Any]:
    """Reads where the journal is kept. By default that is a folder in the content store, which all machines share."""
    if location := text("JOURNAL"):
        return content_store(folder, location, "JOURNAL")
    store = content_store(folder)
    options = store["OPTIONS"]
    return store | {"OPTIONS": options | {"location": os.path.join(options["location"], "journal")}}
