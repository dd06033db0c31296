"""Compares DuckDB's counts over an export of one testnet scan with those computed from the testnet's truth.json.

.venv/bin/python -m benchmarks.export_truth EXPORT_FOLDER TRUTH_JSON
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

Comparison = tuple[str, Counter[Any], Counter[Any]]  # what is counted, the truth, and the export


def comparisons(database: duckdb.DuckDBPyConnection, truth: dict[str, Any]) -> Iterator[Comparison]:
    def counts(sql: str, *values: Any) -> Counter[Any]:
        return Counter(dict(database.execute(sql, values).fetchall()))

    yield "rows per domain", Counter(truth.keys()), counts("SELECT domain, count(*) FROM labels GROUP BY 1")
    labels: dict[str, dict[str, Any]] = defaultdict(dict)
    findings: dict[str, list[str]] = defaultdict(list)
    for domain, known in truth.items():
        for label, value in known["labels"].items():
            if not isinstance(value, list):  # a list allows several answers, so it gives no count
                labels[label][domain] = value
        for code in known["findings"]:
            findings[code].append(domain)
    # The truth is silent on some labels of some domains, so each count is over the domains that it speaks of.
    among = "list_contains(?, domain)"
    scans = "labels LEFT JOIN page_quotes USING (domain)"
    for label, values in sorted(labels.items()):
        sql = f"SELECT {label.replace('.', '_')}, count(*) FROM {scans} WHERE {among} GROUP BY 1"
        yield label, Counter(values.values()), counts(sql, list(values))
    sound = [domain for domain, known in truth.items() if known["sound"]]
    for code, domains in sorted(findings.items()):
        sql = f"SELECT code, count(DISTINCT domain) FROM findings WHERE code = ? AND {among} GROUP BY 1"
        yield f"finding {code}", Counter({code: len(domains)}), counts(sql, code, domains + sound)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("truth", type=Path)
    arguments = parser.parse_args()
    truth = json.loads(arguments.truth.read_text())
    with duckdb.connect() as database:
        database.execute((arguments.export / "_definitions/duckdb.sql").read_text())
        results = list(comparisons(database, truth))
    for name, wanted, found in results:
        verdict = "equal" if wanted == found else f"lacks {dict(wanted - found)}, has extra {dict(found - wanted)}"
        print(f"{name:<36}{wanted.total():>6}  {verdict}")
    equal = sum(wanted == found for _, wanted, found in results)
    print(f"{equal} of {len(results)} counts over {len(truth)} domains are equal")
    return 0 if equal == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
