"""Times `zonewatch screen` against `zonewatch import` of the same file, each as its own process on SQLite.

    .venv/bin/python -m benchmarks.screen_speed names.txt.gz

The names are imported first, so screening meets a zone that holds them. Exits with 1 if the target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_RATIO = 10


def cpu_seconds(home: Path, *arguments: str) -> float:
    """Runs a command, and leaves what it printed in the file `output`."""
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "crawlerproject.settings", "ZONEWATCH_HOME": str(home)}
    with (home / "output").open("wb") as output:
        process = subprocess.Popen([sys.executable, "-m", "crawlerproject", *arguments], env=environment, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"zonewatch {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", help="a list of names")
    file = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        cpu_seconds(home, "domains")  # makes the tables
        importing = cpu_seconds(home, "import", file)
        screening = cpu_seconds(home, "screen", file)
        with (home / "output").open("rb") as output:
            names = sum(1 for _ in output)
    ratio = screening / importing
    print(f"{names:,} names: import {importing:.1f} s of CPU, screen {screening:.1f} s = {ratio:.1f} times that")
    print(f"Target (at most {MAX_RATIO} times): {'met' if ratio <= MAX_RATIO else 'MISSED'}")
    sys.exit(0 if ratio <= MAX_RATIO else 1)


if __name__ == "__main__":
    main()
