"""An installation inside a sealed test network, embedded or as a cluster, with its cost measured from outside."""

import json
import os
import re
import resource
import signal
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
    stored: dict[str, int] = field(default_factory=dict)  # bytes, by what they hold


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory(pid: int) -> float:
    """Measures the memory in MB of a process and its children, counting the pages that they share once."""
    total = 0.0
    with suppress(OSError, IndexError):
        total += int(re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) / 1024
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(_memory(int(child)) for child in (task / "children").read_text().split())
    return total


def _size(folder: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def _table_sizes(url: str) -> dict[str, int]:
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(
            "SELECT CASE WHEN relname LIKE 'scans_observation%' THEN 'history' "
            "WHEN relname IN ('schedules_job', 'schedules_groupresult') THEN 'scratch' ELSE 'other tables' END, "
            "sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables GROUP BY 1 ORDER BY 1"
        )
        return dict(cursor.fetchall())


def measure_scan(net: Testnet, workers: int, arguments: list[str], output: Path) -> Cost:
    """Times a scan, embedded if there are no workers. CPU time leaves out the network's own servers."""
    cost = Cost()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = os.environ | {"ZONEWATCH_HOME": str(home), "PYTHONPATH": str(ROOT)}
        servers: Any = import_module("tests.support.servers")  # by name, since the tests carry no types
        postgres = servers.Postgres(durable=True) if workers else None
        cpu_before = _children_cpu()
        if postgres:
            environment["ZONEWATCH_DATABASE_URL"] = stack.enter_context(postgres).url()
            environment["ZONEWATCH_BROKER_URL"] = stack.enter_context(servers.Redis()).url()

        def start(*words: str, **options: Any) -> subprocess.Popen[bytes]:
            command = net.command("exec", sys.executable, "-m", "crawlerproject", *words)
            return subprocess.Popen(command, env=environment, **options)

        started = time.monotonic()
        crew = [start("worker") for _ in range(workers)]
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
        cost.stored = _table_sizes(postgres.url()) if postgres else {"SQLite": _size(home, "*.sqlite3")}
        cost.stored["WARC"] = _size(home, "content/**/*")
    cost.cpu_seconds = _children_cpu() - cpu_before
    return cost
