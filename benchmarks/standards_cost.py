"""Compares the CPU time that the `standards` scan adds with that of the four scan types that it joins.

python -m benchmarks.standards_cost TESTNET --domains 2000

The four fetch no assets, which makes them as cheap as they can be. The cost of starting is measured and taken off.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.testnet import Testnet, measure_scan

FOUR = "dns,smtp,web,content"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program")
    parser.add_argument("--domains", type=int, default=2000)
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.gettempdir()) / f"zonewatch-testnet-{options.domains}"
    net = Testnet(options.testnet.resolve(), folder)

    def cpu_seconds(names: str, types: str) -> float:
        arguments = [names, "--types", types, "--no-assets", "--delay", "0", "--address-rate", "0"]
        return measure_scan(net, 0, arguments, folder / "records.jsonl").cpu_seconds

    with net.running(options.domains):
        starting = cpu_seconds("signed.test", FOUR)
        four = cpu_seconds(str(folder / "bulk.txt"), FOUR) - starting
        added = cpu_seconds(str(folder / "bulk.txt"), f"{FOUR},standards") - starting - four
        print("check:", net.last_lines("check", folder / "records.jsonl", "--list", "bulk.txt"))
    print(f"starting: {starting:.1f} s of CPU")
    print(f"the four: {1000 * four / options.domains:.1f} ms of CPU a domain")
    print(f"standards: {1000 * added / options.domains:.1f} ms more, which is {added / four:.2f} of that")


if __name__ == "__main__":
    main()
