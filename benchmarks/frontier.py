"""The URL Frontier through its real server and client, on SQLite and PostgreSQL.

    python -m benchmarks.frontier [roundtrip] [put] [get] [--size 1000000] [--database sqlite|postgresql]

roundtrip  `put-urls`, then `dump-urls`: does everything come back, and in how much memory?
put        `put-urls --batch` against a bulk INSERT ... ON CONFLICT of the URLs' rows. Target: at most 3 times as long.
get        GetURLs with SIZE queues against SIZE/10 queues. Target: at most twice as long.

It exits with 1 when a target is missed.
"""

import argparse
import hashlib
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import psycopg2
from psycopg2.extras import execute_values

from frontier.client.connection import connect
from frontier.protocol import urlfrontier_pb2 as wire

BATCH = 1000
TRANSACTION = 10_000  # of the bulk INSERT; as much as put-urls has in flight
MEMORY_TARGET = 300  # MB, for each process
CALLS = 300


class Workload(NamedTuple):
    output: str
    seconds: float
    cpu: float
    megabytes: float


class Frontier:
    """A new installation with `frontier serve` running."""

    def __init__(self, folder: Path, database_url: str) -> None:
        self.folder, self.database_url = folder, database_url
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ZONEWATCH_")}
        self.env |= {"ZONEWATCH_HOME": str(folder), "ZONEWATCH_DATABASE_URL": database_url}
        self.program = [sys.executable, "-m", "crawlerproject", "frontier"]
        log = folder / "server.log"
        with log.open("w") as errors:
            self.server = subprocess.Popen([*self.program, "serve", "-p", "0"], env=self.env, stderr=errors)
        while not (listening := re.search(r"listening on \S+:(\d+) ", log.read_text())):
            if self.server.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.1)
        self.port = int(listening[1])

    def close(self) -> None:
        self.server.terminate()
        self.server.wait()

    def run(self, *arguments: object) -> Workload:
        command = [*self.program, "--host", "127.0.0.1", "-p", str(self.port), *map(str, arguments)]
        started = time.perf_counter()
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as client:
            assert client.stdout
            output = client.stdout.read().decode()
            _, status, usage = os.wait4(client.pid, 0)
        if status:
            sys.exit(output)
        return Workload(output, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def put(self, file: Path, count: int, batch: int = BATCH) -> Workload:
        run = self.run("put-urls", "-f", file, "-b", batch)
        if f"OK: {count}\n" not in run.output:
            sys.exit(run.output)
        return run

    def server_cpu(self) -> float:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def server_megabytes(self) -> float:
        return int(Path(f"/proc/{self.server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def fresh(database: str) -> Iterator[Frontier]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zonewatch-benchmark-")))
        url = ""
        if database == "postgresql":
            url = stack.enter_context(import_module("tests.support.servers").Postgres(durable=True)).url()
        yield stack.enter_context(closing(Frontier(folder, url)))


def urls(count: int, hosts: int, shuffled: bool) -> Iterator[tuple[int, str]]:
    """Yields (host number, URL). Unshuffled, a host's URLs are together, as the links of a page or a dump are."""
    noise = random.Random(1)
    for number in range(count):
        host = number % hosts if shuffled else number * hosts // count
        name = hashlib.md5(str(host).encode()).hexdigest()[:12]
        yield host, f"https://www.{name}.test/catalogue/{noise.getrandbits(40):x}/item-{number}.html"


def write_list(path: Path, rows: Iterable[tuple[int, str]]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{url}\n" for _, url in rows)
    return path


def fingerprint(lines: Iterable[str]) -> tuple[int, int]:
    """Counts and hashes lines, whatever their order."""
    count = total = 0
    for line in lines:
        count = count + 1
        total = total + int.from_bytes(hashlib.md5(line.encode()).digest())
    return count, total


def verdict(met: bool, text: str) -> bool:
    print(f"  {'ok    ' if met else 'MISSED'} {text}", flush=True)
    return met


def roundtrip(database: str, size: int) -> bool:
    with fresh(database) as frontier:
        source = write_list(frontier.folder / "urls.txt", urls(size, max(size // 100, 1), shuffled=False))
        put = frontier.put(source, size)
        dump = frontier.run("dump-urls", "-o", frontier.folder / "dump.jsonl")
        with source.open() as sent, (frontier.folder / "dump.jsonl").open() as back:
            came_back = fingerprint(json.loads(line)["known"]["info"]["url"] + "\n" for line in back)
            whole = came_back == fingerprint(sent)
        peaks = put.megabytes, dump.megabytes, frontier.server_megabytes()
    return verdict(
        whole and max(peaks) <= MEMORY_TARGET,
        f"{size:,} URLs in {put.seconds:.1f} s, {came_back[0]:,} back in {dump.seconds:.1f} s, "
        f"{'the same' if whole else 'NOT the same'}; peak MB: put-urls {peaks[0]:.0f}, dump-urls {peaks[1]:.0f}, "
        f"server {peaks[2]:.0f}",
    )


def bulk_insert(frontier: Frontier, into: str, rows: Iterator[tuple[Any, ...]]) -> float:
    """Seconds in the driver's own bulk call and the commits, for ready-made rows, on the same table and indexes."""
    connection: Any
    if frontier.database_url:
        connection = psycopg2.connect(frontier.database_url)
    else:
        connection = sqlite3.connect(frontier.folder / "zonewatch.sqlite3")
        connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-16384")
    statement = f"INSERT INTO {into} VALUES %s ON CONFLICT DO NOTHING"
    seconds = 0.0
    with closing(connection):
        while part := list(islice(rows, TRANSACTION)):
            started = time.perf_counter()
            if frontier.database_url:
                execute_values(connection.cursor(), statement, part, page_size=BATCH)
            else:
                connection.executemany(statement % f"({', '.join('?' * len(part[0]))})", part)
            connection.commit()
            seconds += time.perf_counter() - started
    return seconds


def put(database: str, size: int) -> bool:
    results = []
    for hosts, shuffled in (size // 100, False), (size // 100, True), (size, False):
        with fresh(database) as frontier:
            now = int(time.time())
            url_rows = ((host, url, now, now) for host, url in urls(size, hosts, shuffled))
            baseline = bulk_insert(frontier, "frontier_queuedurl (queue_id, url, due, created_at)", url_rows)
            queue_rows = (("DEFAULT", url.split("/")[2], False, now, host) for host, url in urls(hosts, hosts, False))
            extra = bulk_insert(frontier, "frontier_queue (crawl, key, own, ready_at, turn)", queue_rows)
        with fresh(database) as frontier:
            source = write_list(frontier.folder / "urls.txt", urls(size, hosts, shuffled))
            idle = frontier.server_cpu()
            run = frontier.put(source, size)
            server_cpu = frontier.server_cpu() - idle
        seconds = int(run.output.split("Total time: ")[1].split()[0]) / 1000  # without the program's start
        results.append(
            verdict(
                seconds <= 3 * baseline,
                f"{size:,} URLs of {hosts:,} hosts, {'interleaved' if shuffled else 'host by host'}: "
                f"put {seconds:.2f} s, INSERT {baseline:.2f} s, ratio {seconds / baseline:.2f}; "
                f"with the queues' rows in the INSERT too, {seconds / (baseline + extra):.2f} "
                f"(CPU: client {run.cpu:.1f} s, server {server_cpu:.1f} s)",
            )
        )
    return all(results)


def lease_time(frontier: Frontier, calls: int) -> float:
    """Measures the median milliseconds of the call that StormCrawler makes: 10 queues, up to 10 URLs from each."""
    no_tls = dict.fromkeys(["tls", "tls_trust_cert", "tls_cert", "tls_key", "tls_server_name"])
    times = []
    with connect(argparse.Namespace(host="127.0.0.1", port=frontier.port, **no_tls)) as connection:
        for _ in range(calls):
            started = time.perf_counter()
            leased = list(
                connection.GetURLs(wire.GetParams(max_queues=10, max_urls_per_queue=10, delay_requestable=3600))
            )
            times.append(time.perf_counter() - started)
            if len(leased) != 10:
                sys.exit(f"expected 10 URLs, got {len(leased)}")
    return statistics.median(times) * 1000


def get(database: str, size: int) -> bool:
    """Times leases, with one URL to a queue. The two frontiers take turns, so that noise reaches them alike."""
    with fresh(database) as small, fresh(database) as large:
        for frontier, count in (small, size // 10), (large, size):
            frontier.put(write_list(frontier.folder / "urls.txt", urls(count, count, shuffled=True)), count)
        calls = max(min(CALLS, size // 100) // 5, 1)
        rounds = [(lease_time(small, calls), lease_time(large, calls)) for _ in range(5)]
    few, many = (statistics.median(times) for times in zip(*rounds, strict=True))
    return verdict(
        many <= 2 * few,
        f"{size // 10:,} queues {few:.2f} ms, {size:,} queues {many:.2f} ms, ratio {many / few:.2f}",
    )


def main() -> None:
    parts = {"roundtrip": roundtrip, "put": put, "get": get}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    if set(options.parts) - set(parts) or options.size < 1000:
        parser.error(f"the parts are {', '.join(parts)}, and the size is at least 1000")
    results = []
    for database in [options.database] if options.database else ["sqlite", "postgresql"]:
        for name in options.parts or parts:
            print(f"{name} on {database}", flush=True)
            results.append(parts[name](database, options.size))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
