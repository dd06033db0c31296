"""Scans a test network's domains, checks the results and the conduct, and compares the cost with the peer's.

python -m benchmarks.scan_speed TESTNET --domains 2000 --peer
python -m benchmarks.scan_speed TESTNET --domains 20000 --modes cluster --delays 0 20
python -m benchmarks.scan_speed TESTNET --domains 200 --cases --delays 1 20
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.testnet import Testnet, measure_scan

WORKERS = {"embedded": 0, "cluster": 2}
TYPES = "dns,smtp,web,content"  # those that the release and the peer have too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` and `peer` programs")
    parser.add_argument("--domains", type=int, default=2000)
    parser.add_argument("--modes", nargs="+", choices=WORKERS, default=list(WORKERS))
    parser.add_argument("--delays", nargs="+", type=float, default=[0])
    parser.add_argument("--types", default=TYPES, help="by default, the work that the peer does too")
    parser.add_argument("--peer", action="store_true", help="race CZ.NIC's dns-crawler on the same list")
    parser.add_argument("--cases", action="store_true", help="add the odd domains, assets and the usual address rate")
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.gettempdir()) / f"zonewatch-testnet-{options.domains}"
    net = Testnet(options.testnet.resolve(), folder)
    names = folder / ("domains.txt" if options.cases else "bulk.txt")
    output = folder / "records.jsonl"
    peer = None
    if options.peer:
        with net.running(options.domains):
            peer = net.race_peer(names)
        print(f"peer: {peer['cpu_ms_per_domain']} ms of CPU a domain, {peer['domains_per_second']} domains a second")
    for mode in options.modes:
        for delay in options.delays:
            flags = ["--types", options.types]
            if not options.cases:
                flags += ["--no-assets", "--address-rate", "0"]
            with net.running(options.domains):
                cost = measure_scan(net, WORKERS[mode], [str(names), "--delay", str(delay), *flags], output)
                verdicts = (
                    net.last_lines("check", output, "--list", names.name),
                    net.last_lines("audit", "--delay", delay),
                )
            count = len(names.read_text().split())
            cpu = cost.cpu_seconds * 1000 / count
            rate = count / cost.seconds
            print(f"{mode}, delay {delay:g} s: {count} domains in {cost.seconds:.0f} s")
            print(
                f"  {cpu:.1f} ms of CPU a domain, {rate:.1f} domains a second, at most {cost.megabytes:.0f} MB a worker"
            )
            print("  bytes a domain:", ", ".join(f"{size // count} {what}" for what, size in cost.stored.items()))
            if peer:
                ratios = cpu / peer["cpu_ms_per_domain"], rate / peer["domains_per_second"]
                print("  {:.3f} of the peer's CPU time, {:.1f} times its rate".format(*ratios))
            print("  check: {}\n  audit: {}".format(*verdicts), flush=True)


if __name__ == "__main__":
    main()
