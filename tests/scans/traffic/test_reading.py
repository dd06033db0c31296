import csv
import gzip
import io
import re
from datetime import date
from pathlib import Path

import duckdb
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from scans.importers.rows import Unreadable
from scans.traffic.reading import CountHints, read_counts
from tests.scans.importers.test_large_and_odd_files import workbook

DAY = date(2026, 3, 2)
MANUAL = Path(__file__).parents[3] / "docs" / "other-sources.md"


def read(content, **hints):
    bad = []
    file = (
        content if isinstance(content, Path) else io.BytesIO(content.encode() if isinstance(content, str) else content)
    )
    return list(read_counts(file, lambda *row: bad.append(row), CountHints(**hints))), bad


@pytest.mark.parametrize(
    "content",
    [
        "domain,day,queries\nbücher.test,2026-03-02,1200\n",
        "Daily report\n\nCount;Date;Domain name\r\n1.200;02.03.2026;BÜCHER.test.\r\n;;\r\n".encode("utf-16"),
        gzip.compress(
            b'domain,day,queries\n"xn--bcher-kva.test",2026-03-02T00:00:00+01:00,"1,200"\ndomain,day,queries'
        ),
        "domain\tday\tqueries\nbücher.test\t2 March 2026\t1.2e+03",
        '{"queries": 1200.0, "domain": "bücher.test", "day": 20260302}',
    ],
)
def test_spellings_of_one_count(content):
    assert read(content) == ([("xn--bcher-kva.test", DAY, 1200)], [])


def test_a_workbook_with_a_date_cell_and_a_zero_in_exponent_form():
    sheet = {"A1": ["Domain", "Day", "Queries"], "A2": ["a.test", DAY, 1200], "A3": ["b.test", DAY, "0E+00"]}
    assert read(workbook(Counts=sheet)) == ([("a.test", DAY, 1200), ("b.test", DAY, 0)], [])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.from_regex(r"[a-z]{1,9}\.test", fullmatch=True), st.integers(0, 10**11)), min_size=1),
    st.sampled_from(",;\t|"),
    st.permutations(["domain", "day", "queries", "note"]),
)
def test_any_table_is_read_as_it_was_written(rows, separator, titles):
    text = io.StringIO()
    writer = csv.DictWriter(text, titles, delimiter=separator)
    writer.writeheader()
    writer.writerows({"domain": name, "day": DAY, "queries": count, "note": 'a,";b'} for name, count in rows)
    assert read(text.getvalue()) == ([(name, DAY, count) for name, count in rows], [])


@pytest.mark.parametrize(
    "row",
    ["b.test,2026-03-02,-1", "b.test,2026-03-02,1,200", "b.test,2026-03-02,1.5", "b.test,,5", "b..test,2026-03-02,5"],
)
def test_a_bad_row_costs_only_itself(row):
    counts, bad = read(f"domain,day,queries\n{row}\na.test,2026-03-02,0\n")
    assert counts == [("a.test", DAY, 0)] and [line for line, _ in bad] == [2]


@pytest.mark.parametrize(
    ("content", "message", "hints"),
    [
        ("domain,queries\na.test,5", "--day", {"day": DAY}),
        ("domain,day,queries\na.test,02/03/2026,5", "--date-order", {"date_order": "dmy"}),
    ],
)
def test_what_a_file_leaves_open_is_asked_for(content, message, hints):
    with pytest.raises(Unreadable, match=message):
        read(content)
    assert read(content, **hints)[0] == [("a.test", DAY, 5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [("a.test,2026-03-02,5", "header"), ("domain,day,queries", "no query counts"), (b"PAR1 and no more", "damaged")],
)
def test_unreadable_files(content, message):
    with pytest.raises(Unreadable, match=message):
        read(content)


def test_parquet_with_bytes_for_text_and_a_null(tmp_path):
    table = pyarrow.table({"queries": [5, 6], "domain": [b"a.test", None], "day": [DAY, DAY]})
    parquet.write_table(table, tmp_path / "part-0")
    counts, bad = read(tmp_path / "part-0")
    assert counts == [("a.test", DAY, 5)] and len(bad) == 1


@pytest.mark.parametrize("saved_as", ["csv", "parquet"])
def test_the_manuals_queries_for_entrada_give_a_days_counts(tmp_path, saved_as):
    database = duckdb.connect()
    database.execute("""
        CREATE TABLE asked (moment TIMESTAMP, name TEXT);
        INSERT INTO asked VALUES ('2026-03-01 23:59:59', 'a.test'), ('2026-03-02 00:00:00', 'a.test'),
            ('2026-03-02 23:59:59.9', 'a.test'), ('2026-03-02 12:00:00', 'b.test'), ('2026-03-02 12:00:00', NULL),
            ('2026-03-03 00:00:00', 'b.test');
        CREATE SCHEMA entrada;
        CREATE TABLE entrada.dns AS SELECT epoch_ms(moment) AS time, name AS domainname,
            year(moment)::INT AS year, month(moment)::INT AS month, day(moment)::INT AS day FROM asked;
        CREATE SCHEMA entrada2;
        CREATE TABLE entrada2.dns AS SELECT moment AS time, name AS dns_domainname FROM asked;
    """)
    queries = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.S)
    assert len(queries) == 2
    for query in queries:
        path = tmp_path / f"counts.{saved_as}"
        database.execute(f"COPY ({query}) TO '{path}'")
        counts, bad = read(path)
        assert (sorted(counts), bad) == ([("a.test", DAY, 2), ("b.test", DAY, 1)], [])
