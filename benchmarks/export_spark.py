"""Reads an export with Spark through its generated definitions, and compares every value with what DuckDB reads.

It needs Java, and a Python of its own:

    python3 -m venv /tmp/spark && /tmp/spark/bin/pip install pyspark duckdb pytz
    /tmp/spark/bin/python benchmarks/export_spark.py EXPORT_FOLDER
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import duckdb


def comparable(rows: Iterable[Any]) -> Counter[tuple[Any, ...]]:
    return Counter(tuple(v.timestamp() if isinstance(v, datetime) else v for v in row) for row in rows)


def main(definitions: Path, scratch: str) -> int:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    options = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": scratch,
    }
    spark = import_module("pyspark.sql").SparkSession.builder.config(map=options).getOrCreate()
    for statement in (definitions / "spark.sql").read_text().split(";\n\n")[:-1] * 2:  # it is made to be run again
        spark.sql(statement)
    database = duckdb.connect()
    database.execute((definitions / "duckdb.sql").read_text())
    tables = [name for (name,) in database.execute("SHOW TABLES").fetchall()]
    equal = 0
    for table in tables:
        found = comparable(spark.table(f"zonewatch.{table}").collect())
        same = found == comparable(database.execute(f"FROM {table}").fetchall())
        print(f"{table:<20}{found.total():>8} rows  {'equal' if same else 'DIFFERENT'}")
        equal += same
    print(f"Spark {spark.version} and DuckDB {duckdb.__version__} agree on {equal} of {len(tables)} tables")
    spark.stop()
    return 0 if equal == len(tables) else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(sys.argv[1]) / "_definitions", folder))
