"""Times a report's way to evidence on its case, at the default delay, while a whole network's domains are due.

python -m benchmarks.report_latency TESTNET --domains 50000
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.testnet import ROOT, Testnet

# Its robots.txt and the page itself both redirect to https, so the page is the fourth request.
DOMAIN, URL = "meta-phish.test", "http://meta-phish.test/signin/"
_WARM_UP = 120  # seconds, in which the backlog fills every slot
_PATIENCE = 900
_WAIT_FOR_EVIDENCE = f"""
import time
from classification.models import EvidencePage
while not EvidencePage.objects.filter(case__domain__name="{DOMAIN}", url__endswith="/signin/").exists():
    time.sleep(0.5)
"""


def measure(net: Testnet, on_cluster: bool) -> str:
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        environment = os.environ | {"ZONEWATCH_HOME": home, "PYTHONPATH": str(ROOT)}
        if on_cluster:
            servers: Any = import_module("tests.support.servers")  # by name, since the tests carry no types
            environment["ZONEWATCH_DATABASE_URL"] = stack.enter_context(servers.Postgres(durable=True)).url()
            environment["ZONEWATCH_BROKER_URL"] = stack.enter_context(servers.Redis()).url()

        def command(*words: object) -> list[str]:
            return net.command("exec", sys.executable, "-m", "crawlerproject", *words)

        def run(*words: object, **options: Any) -> str:
            options |= {"env": environment, "check": True, "stdout": subprocess.PIPE, "text": True}
            return str(subprocess.run(command(*words), **options).stdout)

        run("import", net.folder / "bulk.txt")
        run(
            "operator",
            "--name=Registry",
            "--email=a@registry.test",
            "--url=https://registry.test",
            "--approved-by=CISO",
        )
        for role in (["worker"], ["beat"]) if on_cluster else (["serve"],):
            process = subprocess.Popen(command(*role), env=environment, stdout=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)
        time.sleep(_WARM_UP)
        run("import", "-", input=DOMAIN)
        started = time.monotonic()
        run("report", URL)
        run("shell", "-c", _WAIT_FOR_EVIDENCE, timeout=_PATIENCE)
        seconds = time.monotonic() - started
        labels = json.loads(run("show", DOMAIN, "--json"))["labels"]
    return f"evidence after {seconds:.0f} s; abuse.phishing is {labels.get('abuse.phishing')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program")
    parser.add_argument("--domains", type=int, default=50000)
    parser.add_argument("--modes", nargs="+", choices=["embedded", "cluster"], default=["embedded", "cluster"])
    parser.add_argument("--folder", type=Path, help="where the network is built, or was")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.gettempdir()) / f"zonewatch-testnet-wild-{options.domains}"
    net = Testnet(options.testnet.resolve(), folder)
    for mode in options.modes:
        with net.running(options.domains, "wild.py"):
            print(f"{mode}: {measure(net, mode == 'cluster')}", flush=True)


if __name__ == "__main__":
    main()
