"""Runs Debian's zonemaster-cli and zonewatch on a test network's odd domains, and lists where they disagree.

python -m benchmarks.zonemaster TESTNET

Zonemaster's results are kept in the network's folder, so a second run only scans again.
"""

import argparse
import json
import subprocess
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from benchmarks.testnet import Testnet, measure_scan

CASE_FILES = ("cases.py", "wild.py", "standards.py")
TEST_CASES = (
    "connectivity01 connectivity02 consistency01 consistency05 delegation01 delegation02 delegation04 delegation05 "
    "delegation06 delegation07 dnssec01 dnssec02 dnssec03 dnssec04 dnssec05 dnssec07 dnssec08 dnssec09 dnssec10 "
    "dnssec11 dnssec14 dnssec16 nameserver02 nameserver06 syntax01 syntax05 zone05 zone08"
)
FAULTS_AT_INFO = ("MX_RECORD_IS_CNAME",)  # the others have the level NOTICE or higher


class Fault(NamedTuple):
    """One fault in the words of each tool. Both are separated by spaces, and tags may hold a *."""

    name: str
    codes: str
    tags: str


FAULTS = (
    Fault("does not resolve", "dns.unresolvable", "NO_GLUE_PREVENTS_NAMESERVER_TESTS NO_PARENT CANNOT_CONTINUE"),
    Fault(
        "lame or silent server",
        "dns.lame_server dns.unreachable_server",
        "CN01_NO_RESPONSE* CN01_UNEXPECTED_RCODE* CN01_*_NOT_AA_UDP IS_NOT_AUTHORITATIVE CAN_NOT_BE_RESOLVED NS_FAILED",
    ),
    Fault("no SOA", "dns.no_soa", "SOA_NOT_EXISTS CN01_MISSING_SOA_RECORD_UDP"),
    Fault("no TCP", "dns.no_tcp", "CN02_NO_RESPONSE*"),
    Fault("broken EDNS", "dns.broken_edns", "NO_EDNS_SUPPORT BREAKS_ON_EDNS EDNS_RESPONSE_WITHOUT_EDNS"),
    Fault("one server", "dns.single_server", "NOT_ENOUGH_NS_DEL DEL_NS_SAME_IP"),
    Fault("NS mismatch", "dns.ns_mismatch", "EXTRA_NAME_* TOTAL_NAME_MISMATCH"),
    Fault("serial mismatch", "dns.serial_mismatch", "MULTIPLE_SOA_SERIALS"),
    Fault("glue mismatch", "dns.glue_mismatch", "*_BAILIWICK_ADDR_MISMATCH"),
    Fault("NS is an alias", "dns.ns_is_alias", "NS_IS_CNAME"),
    Fault("MX is an alias", "mail.mx_is_alias", "MX_RECORD_IS_CNAME"),
    Fault("SOA values", "dns.soa_timers dns.soa_contact", "EXPIRE_LOWER_THAN_REFRESH RNAME_MISUSED_AT_SIGN"),
    Fault("no DS", "dnssec.missing_ds", "DNSKEY_BUT_NOT_DS"),
    Fault("DS mismatch", "dnssec.ds_mismatch", "DS02_NO_VALID_DNSKEY_FOR_ANY_DS DS11_DS_BUT_UNSIGNED_ZONE"),
    Fault("SHA-1 DS", "dnssec.sha1_ds", "DS01_DS_ALGO_DEPRECATED"),
    Fault("weak key", "dnssec.weak_algorithm", "ALGORITHM_DEPRECATED ALGORITHM_NOT_RECOMMENDED DNSKEY_*SMALL*"),
    Fault("expired signature", "dnssec.expired_signature", "*RRSIG_EXPIRED"),
    Fault("signature near expiry", "dnssec.expiring_signature", "REMAINING_SHORT"),
    Fault("bad signature or proof", "dnssec.bad_signature", "DS0[89]_MISSING* DS0[89]_RRSIG_NOT_VALID* DS10_*"),
    Fault("NSEC3 iterations", "dnssec.nsec3_iterations", "*MANY_ITERATIONS"),
    Fault("unusable CDS", "dnssec.cds_unusable", "DS16_CDS_MATCHES_NO_DNSKEY DS16_CDS_UNSIGNED DS16_MIXED_DELETE_CDS"),
)


def zonemaster_tags(net: Testnet, name: str) -> set[str]:
    """Gives the tags of Zonemaster's messages about faults."""
    kept = net.folder / "zonemaster" / f"{name}.json"
    if not kept.exists():
        profile = net.folder / "zonemaster-profile.json"
        profile.write_text(json.dumps({"test_cases": TEST_CASES.split()}))
        options = ("--hints", net.folder / "zones/hints", "--profile", profile, "--json", "--level", "info")
        output = subprocess.check_output(net.command("exec", "zonemaster-cli", *options, name))
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(output)
    messages = json.loads(kept.read_text())
    return {each["tag"] for each in messages if each["level"] != "INFO" or each["tag"] in FAULTS_AT_INFO}


def compare(theirs: dict[str, set[str]], ours: dict[str, set[str]]) -> None:
    both = 0
    disagreements = []
    for name, tags in theirs.items():
        for fault in FAULTS:
            tagged = sorted(tag for tag in tags if any(fnmatch(tag, pattern) for pattern in fault.tags.split()))
            found = sorted(ours[name].intersection(fault.codes.split()))
            both += bool(tagged and found)
            if bool(tagged) != bool(found):
                who = "Zonemaster" if tagged else "zonewatch"
                disagreements.append(f"{name}: {fault.name}: only {who} ({', '.join(tagged or found)})")
    print(*disagreements, sep="\n")
    print(f"{len(theirs)} domains, {len(FAULTS)} kinds of fault: both found {both}, and only one {len(disagreements)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path, help="the folder that holds the `testnet` program and the cases")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "zonewatch-testnet-zonemaster")
    parser.add_argument("--only-zonemaster", action="store_true", help="collect its results, and compare nothing")
    options = parser.parse_args()
    net = Testnet(options.testnet.resolve(), options.folder)
    with net.running(0, *CASE_FILES):
        names = net.folder / "cases.txt"
        theirs = {name: zonemaster_tags(net, name) for name in names.read_text().split()}
        if options.only_zonemaster:
            return
        output = net.folder / "records.jsonl"
        measure_scan(net, 0, [str(names), "--types", "dns,standards", "--delay", "0"], output)
    records = map(json.loads, output.read_text().splitlines())
    compare(theirs, {record["domain"]: {each["code"] for each in record["findings"]} for record in records})


if __name__ == "__main__":
    main()
