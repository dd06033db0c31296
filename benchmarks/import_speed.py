"""Times `zonewatch import` on a throwaway PostgreSQL against a COPY of the finished rows into the same table.

    .venv/bin/python -m benchmarks.import_speed --names 5000000

The import runs as its own process, start-up included. The COPY gets the rows in the order that they were stored in,
which is sorted by name and so the kindest to the indexes. Exits with 1 if a target is missed.
"""

import argparse
import hashlib
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg2

MAX_RATIO = 5
MAX_MEGABYTES = 300
SOA = "test.\t900\tin\tsoa\ta.nic.test. h.nic.test. 1 1800 900 604800 900\n"


def lines(form: str, numbers: range) -> Iterator[str]:
    yield {"zone": SOA, "csv": "domain,registered_at,registrar,status,contact\n", "list": ""}[form]
    for number in numbers:
        name = f"{hashlib.md5(b'%d' % number).hexdigest()[: 3 + number % 7]}-{number:x}.test"
        if form == "zone":
            yield "".join(f"{name}.\t3600\tin\tns\tns{each}.host{number % 997}.example.\n" for each in (1, 2))
        elif form == "csv":
            date = f"{2000 + number % 25}-{1 + number % 12:02}-{1 + number % 28:02} 10:{number % 60:02}:00"
            yield f"{name},{date},Registrar {number % 300},ok,holder{number}@mail.example\n"
        else:
            yield f"{name}\n"
    yield SOA if form == "zone" else ""


def zonewatch(environment: dict[str, str], *arguments: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes."""
    start = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "crawlerproject", *arguments], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"zonewatch {arguments[0]} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def copy_seconds(cursor: Any, path: Path) -> float:
    with path.open("wb") as file:
        cursor.copy_expert("COPY scans_domain TO STDOUT", file)
    cursor.execute("TRUNCATE scans_domain CASCADE")
    cursor.execute("CHECKPOINT")
    start = time.monotonic()
    with path.open("rb") as file:
        cursor.copy_expert("COPY scans_domain FROM STDIN", file, 2**20)
    return time.monotonic() - start


def measure(url: str, folder: Path, form: str, names: int) -> bool:
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "crawlerproject.settings",
        "ZONEWATCH_HOME": str(folder),
        "ZONEWATCH_DATABASE_URL": url,
    }
    zonewatch(environment, "domains")  # makes the tables
    database = psycopg2.connect(url)
    database.autocommit = True
    cursor = database.cursor()

    def import_range(numbers: range) -> tuple[float, float, float]:
        with (folder / "names").open("w") as file:
            file.writelines(lines(form, numbers))
        cursor.execute("CHECKPOINT")
        result = zonewatch(environment, "import", str(folder / "names"), "--zone", "test")
        cursor.execute("SELECT count(*) FROM scans_domain WHERE active")
        if cursor.fetchone() != (names,):
            sys.exit("the table does not hold the file's names")
        return result

    first = import_range(range(names))
    copy = copy_seconds(cursor, folder / "rows")
    cursor.execute("ANALYZE scans_domain")
    later = import_range(range(names // 100, names + names // 100))
    database.close()
    print(f"{names:,} names as {form}; COPY of the finished rows: {copy:.1f} s")
    for title, (seconds, cpu, megabytes) in (("first import", first), ("next one, 1% replaced", later)):
        print(
            f"  {title}: {seconds:.1f} s = {seconds / copy:.2f} x COPY; its process {cpu:.1f} s CPU, {megabytes:.0f} MB"
        )
    return all(seconds <= MAX_RATIO * copy and megabytes < MAX_MEGABYTES for seconds, _, megabytes in (first, later))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--names", type=int, default=200_000)
    parser.add_argument("--format", choices=["zone", "csv", "list"], default="zone")
    options = parser.parse_args()
    servers = importlib.import_module("tests.support.servers")  # by name, since the tests carry no types
    with servers.Postgres(durable=True) as postgres, tempfile.TemporaryDirectory() as folder:
        met = measure(postgres.url(), Path(folder), options.format, options.names)
    print(f"Targets (at most {MAX_RATIO} x COPY, under {MAX_MEGABYTES} MB): {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
