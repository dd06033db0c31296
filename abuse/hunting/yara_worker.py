"""The program that runs YARA rules for `YaraProcess`. It imports little, so that it starts quickly."""

import resource
import signal
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

import yara_x

_MAX_MEMORY = 2**30
_MAX_MATCHES = 10_000  # of one pattern in one page
_TIMEOUT = 60  # seconds on the clock. The limit on processor time is far lower, and is fair to a rule on a busy host.


def _compile(source: str) -> yara_x.Scanner:
    compiler = yara_x.Compiler(relaxed_re_syntax=True, includes_enabled=False)
    compiler.add_source(source)
    rules = compiler.build()
    if not any(True for _ in rules):
        raise yara_x.CompileError("it holds no rule")
    scanner = yara_x.Scanner(rules)
    scanner.set_timeout(_TIMEOUT)
    scanner.max_matches_per_pattern(_MAX_MATCHES)
    return scanner


def _first_match(scanner: yara_x.Scanner, body: bytes) -> tuple[str, int, int] | None:
    """Gives a matching rule's name, and the start and end of a string's match, which are 0 if it has none."""
    for rule in scanner.scan(body).matching_rules:
        firsts = [pattern.matches[0] for pattern in rule.patterns if pattern.matches]
        if longest := max(firsts, key=lambda match: match.length, default=None):
            return rule.identifier, longest.offset, longest.offset + longest.length
        return rule.identifier, 0, 0
    return None


def serve(connection: Connection) -> None:
    """Answers each request with an error or the matches, and the processor time that it took."""
    scanners: dict[int, yara_x.Scanner] = {}
    while True:
        number, source, bodies, seconds = connection.recv()
        started = time.thread_time()
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends this process, whatever it is doing
        error = ""
        matches: list[Any] = []
        try:
            if source is not None:
                scanners[number] = _compile(source)
            matches = [_first_match(scanners[number], body) for body in bodies]
        except (yara_x.CompileError, yara_x.ScanError, yara_x.TimeoutError) as problem:
            error = str(problem)
        signal.setitimer(signal.ITIMER_PROF, 0)
        connection.send((error, matches, time.thread_time() - started))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold pages
    serve(Connection(int(sys.argv[1])))
