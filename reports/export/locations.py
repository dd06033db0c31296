"""The address of an export. Nothing here needs PyArrow."""

import os
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit

from scans.buckets import parse_bucket


class ExportError(OSError):
    """An export cannot be read or written. The message is for the user, and quotes no collected data."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.strerror = self.message = message  # a purge's record keeps only `strerror` of an exception

    def __str__(self) -> str:
        return self.message


def require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise ExportError("Parquet needs PyArrow: pip install 'zonewatch[export]'")


def has_vanished(location: str) -> bool:
    """Is it a local folder that does not exist? One that may not be read is another matter."""
    try:
        if location.startswith("/"):
            os.stat(location)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def normalised(text: str) -> str:
    """Gives a location in its canonical spelling. Raises ValueError."""
    if not text.strip() or not text.isprintable():
        raise ValueError("give a folder, s3://BUCKET/PREFIX or hdfs://HOST:PORT/FOLDER")
    if text.startswith("file:///"):
        text = unquote(text.removeprefix("file://"))
    if "://" not in text:
        return str(Path(os.path.expanduser(text)).resolve())
    parts = urlsplit(text)
    if parts.scheme == "s3":
        bucket = parse_bucket(text)
        options = {name: value for name, value in (("endpoint", bucket.endpoint), ("region", bucket.region)) if value}
        address = f"s3://{bucket.name}/{bucket.prefix}".rstrip("/")
        return f"{address}?{urlencode(options, safe=':/[]')}" if options else address
    if parts.scheme == "hdfs" and parts.hostname and parts.port != 0 and not parts.password and parts.path.strip("/"):
        return parts._replace(path=parts.path.rstrip("/")).geturl()
    raise ValueError("expected a folder, s3://BUCKET/PREFIX or hdfs://HOST:PORT/FOLDER")
