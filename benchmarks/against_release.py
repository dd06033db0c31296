"""Scans a population shaped like a real zone's twice, with the release and with this checkout, and compares the costs.

python -m benchmarks.against_release TESTNET
python -m benchmarks.against_release TESTNET --domains 2000 --delay 20 --scans 1 --programs checkout
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.release import released_source
from benchmarks.scan_speed import TYPES, WORKERS
from benchmarks.testnet import ROOT, Cost, Installation, Testnet

PROGRAMS = ("release", "checkout")


def scan_repeatedly(net: Testnet, source: Path, mode: str, options: argparse.Namespace) -> list[Cost]:
    arguments = [str(net.folder / "domains.txt"), "--delay", str(options.delay), "--types", TYPES]
    output = net.folder / "records.jsonl"
    with net.running(0, "registry.py"), Installation(net, WORKERS[mode], source, options.pool) as installation:
        costs = [installation.scan(arguments, output) for _ in range(options.scans)]
        print(f"  check: {net.last_lines('check', output)}")
        print(f"  audit: {net.last_lines('audit', '--delay', options.delay)}", flush=True)
    return costs


def figures(costs: list[Cost], domains: int) -> dict[str, float]:
    first = costs[0]
    found = {
        "seconds": first.seconds,
        "MB a worker": max(cost.megabytes for cost in costs),
        "ms of CPU a domain": first.cpu_seconds * 1000 / domains,
        "kB written a domain": first.written / 1000 / domains,
        "kB of WAL a domain": first.wal / 1000 / domains,
    }
    found |= {f"kB stored a domain, {what}": size / 1000 / domains for what, size in first.stored.items()}
    if rescans := len(costs) - 1:
        growth = {what: (size - first.stored[what]) / rescans for what, size in costs[-1].stored.items()}
        growth["all"] = sum(growth.values())
        found["ms of CPU a rescan"] = sum(cost.cpu_seconds for cost in costs[1:]) * 1000 / rescans / domains
        found |= {f"kB more a rescan, {what}": size / 1000 / domains for what, size in growth.items()}
    return found


def print_table(columns: dict[str, dict[str, float]]) -> None:
    print(f"  {'':36}", *(f"{program:>10}" for program in columns))
    for row in next(iter(columns.values())):
        values = [column[row] for column in columns.values()]
        ratio = f"{values[1] / values[0]:7.2f}" if len(values) == 2 and values[0] else ""
        print(f"  {row:36}", *(f"{value:10.1f}" for value in values), ratio, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program")
    parser.add_argument("--domains", type=int, default=200)
    parser.add_argument("--delay", type=float, default=2)
    parser.add_argument("--scans", type=int, default=2, help="the first, and then those that find nothing changed")
    parser.add_argument("--modes", nargs="+", choices=WORKERS, default=list(WORKERS))
    parser.add_argument("--pool", default="prefork", help="of a cluster's workers")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    options = parser.parse_args()
    os.environ["REGISTRY_DOMAINS"] = str(options.domains)
    folder = options.folder or Path(tempfile.gettempdir()) / f"zonewatch-registry-{options.domains}"
    net = Testnet(options.testnet.resolve(), folder)
    with released_source() as release:
        sources = {"release": release, "checkout": ROOT}
        for mode in options.modes:
            columns = {}
            for program in options.programs:
                print(f"{mode}, {program}", flush=True)
                costs = scan_repeatedly(net, sources[program], mode, options)
                columns[program] = figures(costs, len((folder / "domains.txt").read_text().split()))
            print_table(columns)


if __name__ == "__main__":
    main()
