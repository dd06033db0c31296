"""Scans a test network over a slow link: by default, 100 ms of round trip and 1% of packets lost each way.

python -m benchmarks.latency TESTNET results --cases standards.py wild.py --domains 300 -- --delay 1
python -m benchmarks.latency TESTNET rate --cases registry.py --domains 1000 -- --types dns,smtp,web

`results` scans with and without the link, and lists the labels and findings that differ. `rate` shows what one worker
sustains, and what holds it back. What follows `--` goes to `zonewatch scan`. The resolver lies beyond the link too.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg2

from benchmarks.testnet import ROOT, Cost, Installation, Testnet

WORKERS = {"embedded": 0, "cluster": 1}

_SAMPLE_EVERY = 0.25  # seconds
_PERIOD = 20  # seconds to a line of the timeline: the default delay


@dataclass
class Traffic:
    """What the link saw. It is filled in when the link is taken down."""

    carried: int = 0
    dropped: int = 0
    connections: dict[str, list[float]] = field(default_factory=dict)  # their times, by address


@contextmanager
def slow_link(net: Testnet, round_trip: float, loss: float) -> Iterator[Traffic]:
    command = net.command("exec", sys.executable, "-m", "benchmarks.slow_link", round_trip, loss)
    traffic = Traffic()
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        if not relay.stdout or not relay.stdout.readline():
            sys.exit("the link did not start")
        yield traffic
        vars(traffic).update(json.loads(relay.communicate()[0]))


@dataclass(frozen=True)
class Sample:
    at: float
    seconds: float  # since the one before
    slots: Counter[str]  # in use, by stage
    batches: int
    finished: int  # domains


def _sample(installation: Installation, since: float) -> Sample:
    connection: Any
    if installation.workers:
        connection = psycopg2.connect(installation.postgres.url())
    else:
        connection = sqlite3.connect(f"file:{installation.home}/zonewatch.sqlite3?mode=ro", uri=True)
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute("SELECT stage, sum(busy), count(*) FROM schedules_batch GROUP BY stage")
        stages = cursor.fetchall()
        cursor.execute("SELECT coalesce(sum(finished), 0) FROM schedules_run")
        finished = int(cursor.fetchone()[0])
    slots = Counter({stage: busy for stage, busy, _ in stages})
    now = time.monotonic()
    return Sample(now, now - since, slots, sum(count for _, _, count in stages), finished)


@contextmanager
def sampling(installation: Installation) -> Iterator[list[Sample]]:
    """Looks at the batches in the database a few times a second."""
    samples: list[Sample] = []
    stop = threading.Event()

    def watch() -> None:
        since = time.monotonic()
        while not stop.wait(_SAMPLE_EVERY):
            with suppress(sqlite3.Error, psycopg2.Error):  # the tables are yet to be made
                samples.append(_sample(installation, since))
            since = time.monotonic()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def print_verdicts(net: Testnet, output: Path, scan_arguments: list[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--delay", default="20")
    delay = parser.parse_known_args(scan_arguments)[0].delay
    print(f"check: {net.last_lines('check', output)}")
    print(f"audit: {net.last_lines('audit', '--delay', delay)}", flush=True)


def read_results(path: Path) -> dict[str, dict[str, Any]]:
    """Gives each domain's labels, findings, and the status of its scans, under one key each."""
    results = {}
    for record in map(json.loads, path.read_text().splitlines()):
        findings = {f"finding {each['code']}": each["severity"] for each in record["findings"]}
        statuses = {f"scan {kind}": scan["status"] for kind, scan in record["scans"].items()}
        results[record["domain"]] = record["labels"] | findings | statuses
    return results


def _installation(net: Testnet, options: argparse.Namespace) -> Installation:
    return Installation(net, WORKERS[options.mode], pool=options.pool)


def compare_results(net: Testnet, options: argparse.Namespace, arguments: list[str]) -> None:
    near, far = net.folder / "near.jsonl", net.folder / "far.jsonl"
    with net.running(options.domains, *options.cases), _installation(net, options) as installation:
        installation.scan(arguments, near)
    with net.running(options.domains, *options.cases), _installation(net, options) as installation:
        with slow_link(net, options.round_trip, options.loss) as traffic:
            installation.scan(arguments, far)
        print_verdicts(net, far, arguments)
    expected, found = read_results(near), read_results(far)
    changed = [domain for domain in expected if expected[domain] != found[domain]]
    for domain in changed:
        for key in sorted(expected[domain].keys() | found[domain].keys()):
            before, after = expected[domain].get(key), found[domain].get(key)
            if before != after:
                print(f"{domain}: {key} is {after!r}, and {before!r} without the link")
    print(f"{traffic.dropped} of {traffic.carried + traffic.dropped} packets were lost")
    print(f"{len(changed)} of {len(expected)} domains differ")


def print_timeline(samples: list[Sample], connections: dict[str, list[float]]) -> None:
    print("second  slots in use  batches  domains finished  connections a second: all, at the busiest address")
    start = samples[0].at
    for second in range(0, int(samples[-1].at - start), _PERIOD):
        begins, ends = start + second, start + second + _PERIOD
        within = [each for each in samples if begins <= each.at < ends]
        slots = sum(each.slots.total() * each.seconds for each in within) / _PERIOD
        rates = [sum(begins <= at < ends for at in times) / _PERIOD for times in connections.values()]
        last = within[-1]
        print(f"{second:6} {slots:13.1f} {last.batches:8} {last.finished:17} {sum(rates):26.1f} {max(rates):6.1f}")


def print_costs(cost: Cost, samples: list[Sample], connections: dict[str, list[float]]) -> None:
    count = samples[-1].finished
    slot_seconds: Counter[str] = Counter()
    for sample in samples:
        slot_seconds.update({stage: round(1000 * slots * sample.seconds) for stage, slots in sample.slots.items()})
    by_stage = ", ".join(f"{stage} {total / count:.0f}" for stage, total in slot_seconds.items())
    print(f"{count} domains in {cost.seconds:.0f} s: {count / cost.seconds:.1f} a second, from first to last")
    busiest = max(connections.values(), key=len)
    middle_half = busiest[3 * len(busiest) // 4] - busiest[len(busiest) // 4]  # seconds, without the start and the tail
    pace = len(busiest) / 2 / middle_half
    print(f"{count / 2 / middle_half:.1f} a second in full flow, with {pace:.1f} connections to the busiest address")
    print(f"at most {cost.megabytes:.0f} MB a worker. For each domain:")
    print(f"  {1000 * cost.cpu_seconds / count:.0f} ms of CPU")
    print(f"  {slot_seconds.total() / count:.0f} ms in a slot ({by_stage})")
    print(f"  {len(busiest) / count:.2f} connections to the busiest address")


def measure_rate(net: Testnet, options: argparse.Namespace, arguments: list[str]) -> None:
    output = net.folder / "far.jsonl"
    with net.running(options.domains, *options.cases), _installation(net, options) as installation:
        with slow_link(net, options.round_trip, options.loss) as traffic, sampling(installation) as samples:
            cost = installation.scan(arguments, output)
        print_verdicts(net, output, arguments)
    print_timeline(samples, traffic.connections)
    print_costs(cost, samples, traffic.connections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program")
    parser.add_argument("question", choices=["results", "rate"])
    parser.add_argument("--cases", nargs="+", default=["registry.py"], help="the network's files of special domains")
    parser.add_argument("--domains", type=int, default=200, help="those of registry.py, or else ordinary ones")
    parser.add_argument("--mode", choices=WORKERS, default="embedded")
    parser.add_argument("--pool", default="prefork", help="of a cluster's worker")
    parser.add_argument("--round-trip", type=float, default=0.1, help="in seconds")
    parser.add_argument("--loss", type=float, default=0.01)
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    words = [*sys.argv[1:], "--"]
    own = words.index("--")
    options = parser.parse_args(words[:own])
    name = "-".join(["zonewatch-latency", *(Path(each).stem for each in options.cases), str(options.domains)])
    net = Testnet(options.testnet.resolve(), options.folder or Path(tempfile.gettempdir()) / name)
    if "registry.py" in options.cases:
        os.environ["REGISTRY_DOMAINS"] = str(options.domains)
        options.domains = 0
    arguments = [str(net.folder / "domains.txt"), *words[own + 1 : -1]]
    (compare_results if options.question == "results" else measure_rate)(net, options, arguments)


if __name__ == "__main__":
    main()
