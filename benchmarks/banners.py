"""How many SMTP banners the mail.software rules name rightly.

    .venv/bin/python -m benchmarks.banners smtp_banners.tsv

The file has the columns banner, vendor, product and version, as drawn from the examples in Rapid7's Recog.
"""

import argparse
import codecs
import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

from classification.classifiers.mail_software import MailSoftware, from_banner
from classification.datafiles import rules
from scans.probes.text import from_wire

TARGET = 0.9
COMMONEST = 10


def expected_name(row: dict[str, str]) -> str:
    """Gives our name for the product if it is a word of the file's vendor and product, else theirs."""
    theirs = f"{row['vendor']} {row['product']}".lower().replace("merak", "icewarp").strip()
    return next((word for word in theirs.split() if word in rules("mail_software")["banner"]), theirs)


def identify(escaped: str) -> MailSoftware:
    raw = codecs.decode(escaped, "unicode_escape").encode("latin-1")
    return from_banner(" ".join(map(from_wire, raw.splitlines())))


def main() -> int:
    parser = argparse.ArgumentParser(description="Score the mail.software rules on labelled banners.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the banners that were not named rightly")
    options = parser.parse_args()
    products = defaultdict(list)
    with options.file.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["product"]:
                products[expected_name(row)].append(row)
    top: Counter[str] = Counter()
    rest: Counter[str] = Counter()
    versions: Counter[bool] = Counter()
    for rank, (name, rows) in enumerate(sorted(products.items(), key=lambda item: (-len(item[1]), item[0]))):
        tally: Counter[str] = Counter()
        for row in rows:
            found = identify(row["banner"])
            tally["right" if found.product == name else "wrong" if found.product else "unnamed"] += 1
            if found.product == name and found.version and row["version"]:
                versions[row["version"].startswith(found.version)] += 1
            if options.misses and found.product != name and (found.product or rank < COMMONEST):
                print(f"  {name}, not {found.product}: {row['banner']}")
        (top if rank < COMMONEST else rest).update(tally)
        if rank < COMMONEST:
            print(f"{name:12} {tally['right']:3} of {len(rows)}")
    for title, tally in (("The ten commonest", top), ("Other products", rest)):
        print(f"{title}: {tally['right']} of {tally.total()} right, {tally['wrong']} wrong, {tally['unnamed']} unnamed")
    print(f"Versions: {versions[True]} of the {versions.total()} that we gave are the file's, or its start")
    return 0 if top["right"] >= TARGET * top.total() > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
