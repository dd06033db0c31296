"""The table definitions for each engine, and the data dictionary."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from reports.export.tables import PARTITION, Column, Table

SCHEMA = "zonewatch"
_TEXT = {"string": "VARCHAR", "json": "VARCHAR"}
_TYPES = {
    "duckdb": _TEXT | {"timestamp": "TIMESTAMPTZ"},
    "spark": {"json": "STRING"},
    "impala": {"json": "STRING", "timestamp": "BIGINT"},
    "trino": _TEXT,
}
_HIVE_ENGINES = ("spark", "impala")
_DICTIONARY = f"""# Data dictionary

Every table also has the column `{PARTITION}` (a date, in UTC), which is in the names of its folders. Times are in UTC.
Columns of the type json are strings. A column never moves or changes type; files that are older than it lack it.
A table's rows are kept for as long as its data class allows. Much of the text comes from strangers' servers.
"""


def _text(value: str, engine: str) -> str:
    if engine in _HIVE_ENGINES:
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return "'" + value.replace("'", "''") + "'"


def _type(column: Column, engine: str) -> str:
    return _TYPES[engine].get(column.type, column.type.upper())


def _comment(meaning: str, engine: str) -> str:
    # Hive's metastore takes 256 characters, and some shells end a statement at any semicolon.
    return f"COMMENT {_text(' '.join(meaning.replace(';', ',').split())[:250], engine)}"


def _columns(table: Table, engine: str, *more: str) -> str:
    quote = "`" if engine in _HIVE_ENGINES else '"'
    lines = [f"{quote}{c.name}{quote} {_type(c, engine)} {_comment(c.meaning, engine)}" for c in table.columns]
    return "(\n  " + ",\n  ".join([*lines, *more]) + "\n)"


def _duckdb(root: str, tables: Sequence[Table], filled: Collection[str]) -> Iterator[str]:
    root = "".join(f"[{letter}]" if letter in "[*?" else letter for letter in root)
    for table in tables:
        # This fixes the columns, whatever files there are. DuckDB refuses a pattern that matches none.
        shape = [f'NULL::{_type(c, "duckdb")} AS "{c.name}"' for c in table.columns] + [f"NULL::DATE AS {PARTITION}"]
        view = f"CREATE OR REPLACE VIEW {table.name} AS\nSELECT\n  " + ",\n  ".join(shape) + "\nWHERE false"
        if table.name in filled:
            files = _text(f"{root}/{table.name}/*/*.parquet", "duckdb")
            options = f"hive_partitioning = true, hive_types = {{'{PARTITION}': DATE}}, union_by_name = true"
            view += f"\nUNION ALL BY NAME\nSELECT * FROM read_parquet({files}, {options})"
        yield view


def _catalogued(engine: str, root: str, tables: Sequence[Table]) -> Iterator[str]:
    yield f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}"
    for table in tables:
        name = f"{SCHEMA}.{table.name}"
        folder = _text(f"{root}/{table.name}", engine)
        comment = _comment(table.meaning, engine)
        key = f"{PARTITION} DATE"
        yield f"DROP TABLE IF EXISTS {name}"
        if engine == "trino":
            options = f"external_location = {folder}, format = 'PARQUET', partitioned_by = ARRAY['{PARTITION}']"
            yield f"CREATE TABLE {name} {_columns(table, engine, key)}\n{comment}\nWITH ({options})"
            yield f"CALL system.sync_partition_metadata('{SCHEMA}', '{table.name}', 'FULL')"
            continue
        columns = f"{_columns(table, engine, key)}\nUSING parquet PARTITIONED BY ({PARTITION})"
        yield f"CREATE TABLE {name} {columns}\n{comment}\nLOCATION {folder}"
        yield f"ALTER TABLE {name} RECOVER PARTITIONS"


def _impala(root: str, tables: Sequence[Table]) -> Iterator[str]:
    """Defines each table as a view that gives times in UTC.

    Impala moves a Parquet time into the session's zone if the column is a TIMESTAMP, but not if it is a BIGINT.
    """
    yield f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}"
    for table in tables:
        name = f"{SCHEMA}.{table.name}"
        files = f"{name}_files"
        folder = _text(f"{root}/{table.name}", "impala")
        comment = _comment(table.meaning, "impala")
        yield f"DROP VIEW IF EXISTS {name}"
        yield f"DROP TABLE IF EXISTS {name}"
        yield f"DROP TABLE IF EXISTS {files}"  # and with it what Impala remembers of files that have been replaced
        columns = f"{_columns(table, 'impala')}\nPARTITIONED BY ({PARTITION} DATE)"
        yield f"CREATE EXTERNAL TABLE {files} {columns}\n{comment}\nSTORED AS PARQUET\nLOCATION {folder}"
        yield f"ALTER TABLE {files} RECOVER PARTITIONS"
        titles = ",\n  ".join([*(f"`{c.name}` {_comment(c.meaning, 'impala')}" for c in table.columns), PARTITION])
        values = ",\n  ".join([*map(_impala_value, table.columns), PARTITION])
        yield f"CREATE VIEW {name} (\n  {titles}\n)\n{comment}\nAS SELECT\n  {values}\nFROM {files}"


def _impala_value(column: Column) -> str:
    name = f"`{column.name}`"
    return f"unix_micros_to_utc_timestamp({name}) AS {name}" if column.type == "timestamp" else name


def _dictionary(tables: Sequence[Table]) -> Iterator[str]:
    yield _DICTIONARY
    for table in tables:
        yield f"## {table.name}\n\n{table.meaning} Data class: {table.data_class}.\n"
        yield "| Column | Type | Meaning |\n| --- | --- | --- |"
        for column in table.columns:
            meaning = " ".join(column.meaning.split()).replace("|", "\\|")
            yield f"| `{column.name}` | {column.type} | {meaning} |"
        yield ""


def _script(statements: Iterable[str]) -> str:
    head = "-- Made by `zonewatch export`. It never touches the files.\n"
    head += "-- Run it again whenever _SUCCESS changes: after each export, purge and erasure.\n\n"
    return head + "".join(f"{statement};\n\n" for statement in statements)


def definitions(location: str, tables: Sequence[Table], filled: Collection[str]) -> dict[str, str]:
    """Writes each engine's script and the data dictionary, and gives them by file name."""
    if location.startswith("/"):
        plain, url = location, f"file://{location}"
    else:
        parts = urlsplit(location)
        plain = url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    hadoop = url.replace("s3://", "s3a://", 1) if url.startswith("s3://") else url
    return {
        "duckdb.sql": _script(_duckdb(plain, tables, filled)),
        "spark.sql": _script(_catalogued("spark", hadoop, tables)),
        "impala.sql": _script(_impala(hadoop, tables)),
        "trino.sql": _script(_catalogued("trino", url, tables)),
        "dictionary.md": "\n".join(_dictionary(tables)),
    }
