"""Runs the page classifiers on HTML files."""

import gzip
import zlib
from pathlib import Path
from typing import Any

from classification.inputs import Page
from classification.runner import Result, Runner
from classification.signals import DEFAULT_POLICY, AbusePolicy
from scans.probes.contract import Document
from scans.probes.web import markup

MAX_BYTES = 5_000_000  # of a larger page, as in a scan, the start is judged


class BadFile(Exception):
    """The file cannot be read. The message gives the cause, for the person who named the file."""


def saved_page(body: bytes, truncated: bool = False) -> Page:
    """Makes a page of a file's bytes. A file has no headers, so all that is not plainly binary is read as HTML."""
    start = markup.decode(body[:1000], "charset=utf-8")
    binary = start.startswith("%PDF-") or ("\0" in start and not start.lstrip("\0 \r\n\t").startswith("<"))
    headers = (("content-type", "application/octet-stream" if binary else "text/html"),)
    return Page(Document("", 200, headers, body, truncated=truncated))


def read_page(path: Path) -> Page:
    try:
        with path.open("rb") as file:
            packed = file.peek(2)[:2] == b"\x1f\x8b"
            body = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BadFile("its gzip data is damaged or cut off") from None
    except OSError as error:
        raise BadFile((error.strerror or str(error)).lower()) from None
    return saved_page(body[:MAX_BYTES], truncated=len(body) > MAX_BYTES)


class PageClassifier:
    def __init__(self) -> None:
        self._runner = Runner()
        self._wanted = [each for each in self._runner.by_type.values() if self._runner.reaches(each, Page)]

    def results(self, page: Page) -> dict[str, Result]:
        return self._runner.run({Page: page, AbusePolicy: DEFAULT_POLICY}, self._wanted)


def labels_of(results: dict[str, Result]) -> dict[str, Any]:
    return dict(sorted(item for result in results.values() for item in result.labels.items()))
