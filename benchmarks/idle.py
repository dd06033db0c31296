"""Measures what an embedded `serve` costs while it has nothing to do: the release beside today's code.

python -m benchmarks.idle [--seconds 120]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.release import released_source
from benchmarks.testnet import ROOT

_SETTLING = 70  # seconds, in which the tasks of every minute load their modules
# An installation that has scanned anything today has these runs open.
_OPEN_RUNS = """
import django; django.setup()
from django.utils import timezone
from schedules.models import Run
for kind in ("scheduled", "urgent"):
    Run.objects.create(kind=kind, day=timezone.now().date())
"""
_OPERATOR = ["--name", "A", "--email", "a@a.test", "--url", "https://a.test", "--approved-by", "B"]


@contextmanager
def serving(source: Path) -> Iterator[int]:
    """Runs `serve` on an installation that has an operator and no domains. Yields its process id."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"PYTHONPATH": str(source), "ZONEWATCH_HOME": home}
        environment["ZONEWATCH_RESOLVERS"] = "127.0.0.1"
        environment["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        command = [sys.executable, "-m", "crawlerproject"]
        subprocess.run([*command, "operator", *_OPERATOR], cwd=source, env=environment, check=True, capture_output=True)
        subprocess.run([sys.executable, "-c", _OPEN_RUNS], cwd=source, env=environment, check=True)
        serve = [*command, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=source, env=environment, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout and process.stdout.readline().startswith(b"Serving")
                yield process.pid
            finally:
                process.terminate()


def used(pid: int) -> tuple[float, int]:
    """Gives a process's CPU seconds, and the bytes that it has handed to `write`."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    counters = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(counters["wchar"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=120)
    seconds = parser.parse_args().seconds
    with released_source() as release, serving(release) as theirs, serving(ROOT) as ours:
        time.sleep(_SETTLING)
        before = {pid: used(pid) for pid in (theirs, ours)}
        time.sleep(seconds)
        for name, pid in (("release", theirs), ("today", ours)):
            cpu, written = (after - start for start, after in zip(before[pid], used(pid), strict=True))
            print(f"{name:<10}{cpu / seconds:>7.2%} of a core{written / seconds * 3600 / 1e6:>8.1f} MB written an hour")


if __name__ == "__main__":
    main()
