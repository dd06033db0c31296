import json
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from demo.practice import Misbehaviour, PracticeDomain, PracticeMail, html
from tests.support.servers import wait_until


def read(output):
    return {record["domain"]: record for record in map(json.loads, output.splitlines())}


def test_a_list_is_scanned_stored_and_shown(practising, practice):
    page = html("Shop \x1b[2J", '<img src="/logo.png">')
    practice.add(
        PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()], pages={"/": page, "/logo.png": b"PNG"}),
        PracticeDomain("xn--strae-oqa.test", cert="expired"),
    )
    (practising.folder / "names.txt").write_text("SHOP.test\nnot a name\nstraße.test\nshop.test\n")

    result = practising.run("scan", "names.txt", "absent.test", "--json")

    assert "names.txt, line 2" in result.stderr
    assert len(result.stdout.splitlines()) == 3
    found = read(result.stdout)
    wanted = {"dns.dnssec": "secure", "mail.software": "postfix", "web.status": "ok", "tls.status": "valid"}
    assert wanted.items() <= found["shop.test"]["labels"].items()
    assert found["xn--strae-oqa.test"]["labels"]["tls.status"] == "expired"
    assert found["absent.test"]["labels"]["dns.status"] == "nxdomain"
    assert json.loads(practising.run("show", "Shop.Test", "--json").stdout) == found["shop.test"]
    shown = practising.run("show", "shop.test").stdout
    assert "postfix" in shown
    assert "\x1b" not in shown
    assert "/logo.png" in {request.path for request in practice.requests}
    files = list(practising.home.glob("content/warc/*/*/*.warc.gz"))
    check = subprocess.run([sys.executable, "-m", "warcio.cli", "check", "-v", *files], capture_output=True, text=True)
    assert check.returncode == 0
    assert "digest pass" in check.stdout


def test_wrong_usage_and_a_dead_resolver_record_nothing(practising, practice):
    assert "no scan type 'ftp'" in practising.run("scan", "a.test", "--types", "dns,ftp", expect=2).stderr
    assert "missing.txt" in practising.run("scan", "missing.txt", expect=1).stderr
    practice.stop_resolver()
    assert "resolver" in practising.run("scan", "a.test", expect=1).stderr
    assert "no scan of a.test" in practising.run("show", "a.test", expect=1).stderr


def test_a_paused_scan_type_is_named(practising, practice):
    practice.add(PracticeDomain("a.test"))
    practising.run("shell", "-c", "from schedules.operations import controls; controls.pause('smtp', 'test')")
    assert "Paused, and so left out: smtp." in practising.run("scan", "a.test", "--types", "dns,smtp").stderr


def test_ctrl_c_keeps_what_was_measured(practising, practice):
    slow = {"/robots.txt": "User-agent: *\nCrawl-delay: 600\n", "/": Misbehaviour.HANG}
    practice.add(PracticeDomain("quick.test"), PracticeDomain("slow.test", pages=slow, mail=[PracticeMail()]))
    scan = practising.start("scan", "quick.test", "slow.test", "--json")
    wait_until(lambda: "quick.test" in scan.out.read_text(), "the quick domain")

    scan.send_signal(signal.SIGINT)

    assert scan.wait(60) == 1
    assert "Scanned 1 of 2" in scan.err.read_text()
    partial = json.loads(practising.run("show", "slow.test", "--json").stdout)
    assert partial["labels"]["mail.status"] == "ok"
    assert partial["scans"]["web"] == {"status": "not_scanned"}


@pytest.mark.full
def test_two_workers_keep_the_delay_at_a_site_that_their_domains_share(cluster, practising, practice):
    names = [f"brand{n}.test" for n in range(4)]
    practice.add(PracticeDomain("hub.test"), *(PracticeDomain(name, canonical="https://hub.test") for name in names))
    cluster.env["ZONEWATCH_BATCH_SIZE"] = "1"
    for _ in range(2):
        cluster.start("worker", "--concurrency", 2)

    found = read(cluster.run("scan", "hub.test", *names, "--delay", 0.3, "--json").stdout)

    assert {found[name]["labels"]["web.final_url"] for name in names} == {"https://hub.test/"}
    at_hub = sorted((each.started_at, each.ended_at) for each in practice.requests if each.host.endswith("hub.test"))
    assert min(later[0] - earlier[1] for earlier, later in pairwise(at_hub)) > 0.28
