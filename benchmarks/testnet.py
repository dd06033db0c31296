"""An installation inside a sealed test network, embedded or as a cluster, with its cost measured from outside."""

import json
import os
import re
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import psycopg2

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Testnet:
    tools: Path  # the folder that holds `testnet` and `peer`
    folder: Path

    def command(self, verb: str, *arguments: object) -> list[str]:
        return [str(self.tools / "testnet"), verb, str(self.folder), *map(str, arguments)]

    def last_lines(self, verb: str, *arguments: object) -> str:
        return subprocess.run(self.command(verb, *arguments), capture_output=True, text=True).stdout.strip()[-1500:]

    @contextmanager
    def running(self, domains: int, *cases: str) -> Iterator[None]:
        """With empty logs and a cold resolver."""
        files = [self.tools / name for name in cases or ["cases.py"]]
        up = self.command("up", "--domains", domains, "--cases", *files)
        subprocess.run(up, check=True, stdout=subprocess.DEVNULL)
        try:
            yield
        finally:
            subprocess.run(self.command("down"), stdout=subprocess.DEVNULL)

    def race_peer(self, names: Path) -> dict[str, float]:
        output = subprocess.run([self.tools / "peer", self.folder, names], check=True, stdout=subprocess.PIPE).stdout
        return dict(json.loads(output.splitlines()[-1]))


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0  # the most that one worker held, with all its processes
    written: int = 0  # bytes that all processes sent to the disk
    wal: int = 0  # bytes of PostgreSQL's write-ahead log
    stored: dict[str, int] = field(default_factory=dict)  # bytes in the whole installation, by what they hold


def _children_usage() -> tuple[float, int]:
    """Reads the CPU seconds and the written bytes of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_oublock * 512


def _memory(pid: int) -> float:
    """Measures the memory in MB of a process and its children, counting the pages that they share once."""
    total = 0.0
    with suppress(OSError, IndexError):
        total += int(re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) / 1024
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(_memory(int(child)) for child in (task / "children").read_text().split())
    return total


def _query(url: str, statement: str) -> list[Any]:
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


def _wal_position(url: str) -> int:
    return int(_query(url, "SELECT pg_current_wal_insert_lsn() - '0/0'")[0][0])


def _table_sizes(url: str) -> dict[str, int]:
    _query(url, "VACUUM")  # as autovacuum soon would
    return dict(
        _query(
            url,
            "SELECT CASE WHEN relname LIKE 'scans_observation%' OR relname = 'scans_baseline' THEN 'history' "
            "WHEN relname LIKE 'schedules_job%' OR relname = 'schedules_groupresult' THEN 'scratch' "
            "ELSE 'other tables' END, "
            "sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables GROUP BY 1 ORDER BY 1",
        )
    )


def _sqlite_size(home: Path) -> dict[str, int]:
    """Measures the pages in use, since the next scan fills the free ones."""
    with closing(sqlite3.connect(next(home.glob("*.sqlite3")))) as connection:
        used = "SELECT (page_count - freelist_count) * page_size"
        query = f"{used} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        return {"SQLite": connection.execute(query).fetchone()[0]}


@dataclass
class Installation:
    """A data folder and a database that last for several scans. Without workers, it is embedded."""

    net: Testnet
    workers: int
    source: Path = ROOT  # where Python finds the program
    pool: str = "prefork"  # of the workers

    def __enter__(self) -> "Installation":
        self.servers: Any = import_module("tests.support.servers")  # by name, since the tests carry no types
        self.stack = ExitStack()
        self.home = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        if self.workers:
            self.postgres = self.stack.enter_context(self.servers.Postgres(durable=True))
            self.postgres.stop()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def scan(self, arguments: list[str], output: Path) -> Cost:
        """Times a scan, with the start of its servers and workers. The network's own servers are left out."""
        cost = Cost()
        cpu_before, written_before = _children_usage()
        with ExitStack() as stack:
            settings = self._start_servers(stack)
            wal_before = _wal_position(self.postgres.url()) if self.workers else 0
            self._run(settings, arguments, output, cost)
            if self.workers:
                cost.wal = _wal_position(self.postgres.url()) - wal_before
            cost.stored = _table_sizes(self.postgres.url()) if self.workers else _sqlite_size(self.home)
        cost.stored["WARC"] = sum(path.stat().st_size for path in self.home.glob("content/**/*") if path.is_file())
        cpu, written = _children_usage()
        cost.cpu_seconds = cpu - cpu_before
        cost.written = written - written_before
        return cost

    def _start_servers(self, stack: ExitStack) -> dict[str, str]:
        settings = {"ZONEWATCH_HOME": str(self.home), "PYTHONPATH": str(self.source)}
        if self.workers:
            self.postgres.start()
            stack.callback(self.postgres.stop)  # a process's cost is known only once it has ended
            settings["ZONEWATCH_DATABASE_URL"] = self.postgres.url()
            settings["ZONEWATCH_BROKER_URL"] = stack.enter_context(self.servers.Redis()).url()
        return settings

    def _run(self, settings: dict[str, str], arguments: list[str], output: Path, cost: Cost) -> None:
        def start(*words: str, **options: Any) -> subprocess.Popen[bytes]:
            # -P keeps the current folder off the path, which would hide another source.
            command = self.net.command("exec", sys.executable, "-P", "-m", "crawlerproject", *words)
            return subprocess.Popen(command, env=os.environ | settings, **options)

        with ExitStack() as stack:
            started = time.monotonic()
            crew = [start("worker", "--pool", self.pool) for _ in range(self.workers)]
            for worker in crew:
                stack.callback(worker.wait)
                stack.callback(worker.send_signal, signal.SIGTERM)
            scan = start("scan", *arguments, "--json", stdout=stack.enter_context(output.open("w")))
            stack.callback(scan.kill)
            while scan.poll() is None:
                cost.megabytes = max(cost.megabytes, *(_memory(process.pid) for process in crew or [scan]))
                with suppress(subprocess.TimeoutExpired):
                    scan.wait(2)
            cost.seconds = time.monotonic() - started
            if scan.returncode:
                sys.exit(f"the scan ended with exit code {scan.returncode}")


def measure_scan(net: Testnet, workers: int, arguments: list[str], output: Path) -> Cost:
    """Times one scan in a new installation."""
    with Installation(net, workers) as installation:
        return installation.scan(arguments, output)
