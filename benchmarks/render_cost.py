"""Scans a population like a real zone's without a browser and with one, and compares the CPU time.

python -m benchmarks.render_cost TESTNET --domains 150
"""

import argparse
import ctypes
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.testnet import Testnet, measure_scan

_PR_SET_CHILD_SUBREAPER = 36


def _scan(net: Testnet, chromium: str, output: Path) -> float:
    """Gives a scan's CPU seconds, with those of the browser's processes that outlive their parents."""
    os.environ["ZONEWATCH_CHROMIUM"] = chromium
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    seconds = measure_scan(net, 0, [str(net.folder / "domains.txt"), "--delay", "0"], output).cpu_seconds
    prctl(_PR_SET_CHILD_SUBREAPER, 0)
    time.sleep(2)
    with suppress(ChildProcessError):
        while (ended := os.wait3(os.WNOHANG))[0]:
            seconds += ended[2].ru_utime + ended[2].ru_stime
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program")
    parser.add_argument("--domains", type=int, default=150)
    parser.add_argument("--chromium", nargs="+", default=["chromium"], help="the programs to compare")
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    options = parser.parse_args()
    os.environ["REGISTRY_DOMAINS"] = str(options.domains)
    folder = options.folder or Path(tempfile.gettempdir()) / f"zonewatch-registry-{options.domains}"
    net = Testnet(options.testnet.resolve(), folder)
    output = folder / "records.jsonl"
    with net.running(0, "registry.py"):
        without = _scan(net, "off", output)
        print(f"no browser: {without:.1f} s of CPU", flush=True)
        for chromium in options.chromium:
            added = _scan(net, chromium, output) - without
            renders = [json.loads(line)["render"] for line in output.read_text().splitlines()]
            pages = sum(len(render["pages"]) for render in renders if render)
            print(f"{chromium}: {pages} pages of {len(renders)} domains add {added:.1f} s, or {added / without:.0%}")


if __name__ == "__main__":
    main()
