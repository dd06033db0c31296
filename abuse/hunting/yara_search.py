"""Searches pages with YARA rules, in a process of their own.

YARA-X holds Python's lock while it scans, so in our process one slow rule would halt the scans and the site.
"""

import signal
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from abuse.hunting.matching import CONTEXT, BadRule, Body, Excerpt
from core.text import clean

# Processor time that a rule may use. Each page adds to its allowance, of which it can save up no more than this.
RESERVE = 3.0
_SECONDS_PER_PAGE = 0.002
_SECONDS_PER_BYTE = 0.5e-6

_PROGRAM = Path(__file__).with_name("yara_worker.py")
_ENDINGS = {
    -signal.SIGPROF: "The YARA rule takes too long. Look for nested loops, and for patterns with no fixed text.",
    -signal.SIGABRT: "The YARA rule needs too much memory.",
    -signal.SIGSEGV: "The YARA rule crashed the scanner.",
}


class YaraProcess:
    """Runs any number of rules. It starts on first use, and again after a rule has ended it."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._compiled: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            process, connection = self._child
            process.kill()
            process.wait()
            connection.close()
        self._child = None
        self._compiled.clear()

    def _start(self) -> tuple["subprocess.Popen[bytes]", Connection]:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", str(_PROGRAM), str(theirs.fileno())]
            silent = subprocess.DEVNULL
            process = subprocess.Popen(
                command, stdin=silent, stdout=silent, stderr=silent, pass_fds=[theirs.fileno()], process_group=0
            )
        return process, ours

    def scan(self, source: str, bodies: Sequence[bytes], seconds: float) -> tuple[list[Any], float]:
        """Gives each body's match, and the processor time that they took. Raises BadRule."""
        process, connection = self._child = self._child or self._start()
        number = self._compiled.get(source, len(self._compiled))
        try:
            connection.send((number, None if source in self._compiled else source, bodies, seconds))
            error, matches, spent = connection.recv()
        except (EOFError, OSError):
            status = process.wait()
            self.close()
            if status in _ENDINGS:
                raise BadRule(_ENDINGS[status]) from None
            raise RuntimeError(f"the YARA process ended with status {status}") from None
        if error:
            lines = [clean(line, 300) for line in error.splitlines()[:12]]
            raise BadRule("The YARA rule cannot be used: " + "\n".join(lines))
        self._compiled[source] = number
        return matches, spent


class YaraSearch:
    """Matches a page's bytes as the server sent them, once they are decompressed."""

    def __init__(self, source: str, process: YaraProcess) -> None:
        self._source = source
        self._process = process
        self._reserve = RESERVE

    def search(self, pages: Sequence[Body]) -> list[Excerpt | None]:
        bodies = [page.body for page in pages]
        allowance = self._reserve + _SECONDS_PER_PAGE * len(bodies) + _SECONDS_PER_BYTE * sum(map(len, bodies))
        matches, spent = self._process.scan(self._source, bodies, max(allowance, 0.01))
        self._reserve = min(RESERVE, allowance - spent)
        return [match and _excerpt(body, *match) for body, match in zip(bodies, matches, strict=True)]


def _excerpt(body: bytes, rule: str, start: int, end: int) -> Excerpt:
    parts = body[max(0, start - CONTEXT) : start], body[start:end], body[end : end + CONTEXT]
    before, matched, after = (part.decode(errors="replace") for part in parts)
    return Excerpt.of(f"rule {rule[:100]}", before + matched + after, len(before), len(before + matched))


def check(source: str) -> None:
    """Compiles the rules and tries them on one small page. Raises BadRule."""
    with YaraProcess() as process:
        process.scan(source, [b"<!doctype html><title>A page</title><p>Some text.</p>"], RESERVE)
