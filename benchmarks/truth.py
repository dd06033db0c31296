"""Compares the dashboards' figures with those that follow from a testnet's truth.json.

    ZONEWATCH_HOME=... python -m benchmarks.truth TESTNET_FOLDER

Run it with the settings of the installation that scanned all of the testnet, and nothing else. The figures are read
off the dashboards' own pages. The truth leaves some labels of the odd domains open, or allows several values: there the
domain's stored record fills the gap, and the table says how often. It exits with 1 if any figure differs.
"""

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import django
from lxml import html

NO_VALUE = "(no value)"


def _text(value: Any) -> str:
    return NO_VALUE if value is None else value if isinstance(value, str) else json.dumps(value)


def shown(measure: str) -> Counter[str]:
    """Reads the bars on a chart's page, each under the value that it links to."""
    from django.contrib.auth.models import User
    from django.test import RequestFactory
    from django.urls import resolve, reverse

    request = RequestFactory().get(reverse("admin:reports_chart", args=[measure]))
    request.user = User(username="benchmark", is_active=True, is_staff=True, is_superuser=True)
    match = resolve(request.path)
    page = html.fromstring(match.func(request, **match.kwargs).render().content)
    bars: Counter[str] = Counter()
    for row in page.findall(".//section[@class='chart']//tbody/tr"):
        query = parse_qs(urlsplit(row.findall("th/a")[0].get("href", "")).query)
        value = (query.get("label") or query.get("finding") or [NO_VALUE])[0].removeprefix(f"{measure}:")
        bars[value] += int(row.findtext("td", "").replace(",", ""))
    return +bars


def expected_label(name: str, truth: dict[str, Any], stored: dict[str, Any]) -> tuple[Counter[str], int]:
    """Gives the expected counts, and for how many domains the truth alone decided."""
    counts: Counter[str] = Counter()
    decided = 0
    for domain, known in truth.items():
        found = stored[domain]["labels"].get(name)
        right = known["labels"].get(name, [found])
        if isinstance(right, list):
            right = found if found in right else right[0]
        else:
            decided += 1
        counts[_text(right)] += 1
    return counts, decided


def expected_findings(truth: dict[str, Any], stored: dict[str, Any], codes: set[str]) -> tuple[Counter[str], int]:
    """Counts the expected findings. A sound domain has just those that the truth lists; another may have more."""
    counts: Counter[str] = Counter()
    for domain, known in truth.items():
        more = set() if known["sound"] else {finding["code"] for finding in stored[domain]["findings"]}
        counts.update(codes & {*known["findings"], *more})
    return counts, sum(known["sound"] for known in truth.values())


def compare(truth: dict[str, Any]) -> list[tuple[str, int, Counter[str], Counter[str]]]:
    """Lists, for each chart that the truth covers: its name, the domains that it decides, expected, and shown."""
    from classification.records import records
    from core.bulk import chunks
    from reports.counts.measures import label_measures
    from reports.counts.snapshots import take_snapshot
    from scans.models import Domain

    stored = {
        record["domain"]: {"labels": record["labels"], "findings": record["findings"]}
        for domains in chunks(Domain.objects.filter(active=True), 500)
        for record in records(domains)
    }
    if stored.keys() != truth.keys():
        sys.exit(f"The installation and the testnet differ in {len(stored.keys() ^ truth.keys()):,} domains.")
    take_snapshot()
    rows = []
    for name in sorted({name for known in truth.values() for name in known["labels"]} & label_measures().keys()):
        expected, decided = expected_label(name, truth, stored)
        rows.append((name, decided, expected, shown(name)))
    codes = {code for known in truth.values() for code in known["findings"]}
    expected, decided = expected_findings(truth, stored, codes)
    return [*rows, ("findings", decided, expected, Counter({c: n for c, n in shown("findings").items() if c in codes}))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testnet", type=Path)
    path = parser.parse_args().testnet / "truth.json"
    if not path.is_file():
        parser.error(f"there is no {path}")
    truth = json.loads(path.read_text(encoding="utf-8"))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlerproject.settings")
    django.setup()
    figures = wrong = 0
    for name, decided, expected, found in compare(truth):
        values = sorted(expected.keys() | found.keys())
        differences = [f"{v}: {found[v]}, not {expected[v]}" for v in values if expected[v] != found[v]]
        figures = figures + len(values)
        wrong = wrong + len(differences)
        outcome = "; ".join(differences) or "equal"
        print(f"{name:<18} {len(values):>3} bars  truth decides {decided:>5} of {len(truth)}  {outcome}")
    print(f"{figures - wrong} of {figures} figures are equal.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
