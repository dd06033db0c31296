"""Checks the robots.txt reader against a folder of files and their `expected.tsv`.

The folder is made from google/robotstxt-spec-test. Exits with 1 if any verdict is wrong.
"""

import argparse
import csv
import sys
from pathlib import Path

from scans.probes.web import robots
from scans.probes.web.urls import normalise


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with (folder / "expected.tsv").open(encoding="utf-8", newline="") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    wrong = 0
    for case in cases:
        rules = robots.our_rules((folder / case["file"]).read_bytes(), token=case["user_agent"])
        if robots.allows(rules, normalise(case["url"])) != (case["verdict"] == "ALLOWED"):
            wrong += 1
            print(f"{case['file']}: {case['url']} should be {case['verdict']} for {case['user_agent']!r}")
    print(f"{len(cases) - wrong} of {len(cases)} verdicts right")
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
