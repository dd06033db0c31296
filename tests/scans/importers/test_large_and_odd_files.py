"""Bombs, long JSON arrays, workbooks and title rows."""

import bz2
import gzip
import io
import json
import random
import zipfile
from datetime import UTC, date, datetime

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from abuse.suspicious.lists import read_indicators
from scans.importers import bad_rows, json_stream
from scans.importers.json_stream import json_entries
from scans.importers.reading import Reading, Row, Unreadable, read_names
from scans.importers.rows import Truncated
from tests.scans.importers.test_reading import names, read, zipped

MARCH = datetime(2024, 3, 25, tzinfo=UTC)


def never(*row):
    raise AssertionError(row)


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lambda text: zipped({"a.gz": gzip.compress(text)})], ids=["gz", "bz2", "zip"]
)
def test_a_bomb_is_refused_before_its_first_row(pack):
    with pytest.raises(Unreadable, match="over 200 times"):
        next(read_names(io.BytesIO(pack(b"a.test" + b" " * 60 + b"\n" * 9_000_000)), never))


def test_padding_buys_a_bomb_no_time():
    padding = gzip.compress(random.Random(1).randbytes(300_000).hex().encode())
    with pytest.raises(Unreadable, match="over 200 times"):
        next(read_names(io.BytesIO(gzip.compress(b"a.test\n" * 1_500_000) + padding), never))


def test_a_bomb_of_short_lines_just_under_the_ratio_is_refused():
    text = b"".join(b"a.b\n" * 400 + b"%d.b\n" % (number * 7919**3) for number in range(5500))
    packed = gzip.compress(text, 6)
    assert len(text) < 200 * len(packed)
    with pytest.raises(Unreadable, match="lines a byte"):
        next(read_names(io.BytesIO(packed), never))


def test_a_long_archive_of_regular_names_is_no_bomb():
    text = "".join(f"name{number}.test,Some Registrar Ltd,ok,{'x' * 100}\n" for number in range(70_000))
    assert len(names(gzip.compress(text.encode(), 6))) == 70_000


@pytest.mark.parametrize("reader", [read_names, read_indicators])
@pytest.mark.parametrize(("start", "cause"), [("[", "first 1,000 rows"), ('["a.test",', "over 2,000 bad rows")])
def test_an_array_of_empty_objects_is_refused_without_being_read_whole(reader, start, cause, monkeypatch):
    monkeypatch.setattr(bad_rows, "MAX_BAD", 2000)
    file = io.BytesIO(f"{start}{'{},' * 3_000_000}{{}}]".encode())
    with pytest.raises(Unreadable, match=cause):
        list(reader(file, lambda *_: None))
    assert file.tell() < 3 * 2**20


def test_one_huge_entry_is_refused():
    with pytest.raises(Unreadable, match=r"Entry 1 .*longer than the limit"):
        list(read_indicators(io.BytesIO(b'[{"url": [' + b"{}," * 2_000_000 + b"{}]}]"), never))


@pytest.mark.parametrize("start", ["[", "[\n", "\ufeff[ "])
def test_a_json_array_on_one_line(start):
    entries = [{"domain": f"n{number}.test", "created": "2024-03-25", "x": "y" * 40} for number in range(15_000)]
    entries[9]["domain"] = "no name"
    rows, bad = read(start + json.dumps(entries)[1:])
    assert len(rows) == 14_999 and rows[-1] == Row("n14999.test", MARCH)
    assert [number for number, _ in bad] == [10]


@pytest.mark.parametrize("text", ['["a.test", "b.te', '["a.test",', '[{"domain": "a.test"}'])
def test_a_cut_array_gives_its_whole_entries_and_then_says_so(text):
    rows = read_names(io.BytesIO(text.encode()), never)
    assert next(rows).name == "a.test"
    with pytest.raises(Truncated):
        next(rows)


values = st.recursive(
    st.none() | st.integers() | st.text('a"]\\,\n', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(values, max_size=60), st.integers(1, 50), st.sampled_from([None, 1]))
def test_any_array_gives_its_entries_wherever_the_blocks_end(entries, size, indent):
    text = json.dumps(entries, indent=indent)
    blocks = (text[at : at + size] for at in range(0, len(text), size))
    longest = max((len(json.dumps([each], indent=indent)) for each in entries), default=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "MAX_LINE", longest)
        assert list(json_entries(blocks)) == list(enumerate(entries, 1))


def workbook(**sheets):
    """Makes a workbook from each sheet's rows, which are given by the place of their first cell."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for place, cells in rows.items():
                sheet.write_row(place, cells)
    return file.getvalue()


def test_a_workbook_is_read_with_its_dates_and_row_numbers():
    rows = {
        "B2": ["registry.test"],
        "B4": ["Domain", "Registered", "Registrar"],
        "B5": ["bücher.test", date(2024, 2, 1), 1234],
        "B6": ["not a name"],
        "B7": ["c.test", MARCH.replace(hour=14, minute=30, tzinfo=None), 'The "Best"\nLtd'],
    }
    found, bad = read(workbook(Empty={}, About={"A1": ["From", "registry.test"]}, Names=rows), encoding="cp1251")
    assert found == [
        Row("xn--bcher-kva.test", datetime(2024, 2, 1, tzinfo=UTC), "1234"),
        Row("c.test", MARCH.replace(hour=14, minute=30), 'The "Best" Ltd'),
    ]
    assert [line for line, _ in bad] == [6]


def test_a_workbook_keeps_its_column_numbers_and_can_be_reported():
    content = workbook(Sheet={"B1": ["a.test", "ns.example"], "B2": ["b.test", "ns.example"]})
    assert names(content, column="2") == ["a.test", "b.test"]
    content = workbook(Sheet={"A1": ["URL", "Note"], "A2": ["http://a.test/x", "why"]})
    [found] = read_indicators(io.BytesIO(content), never, typed=True)
    assert (found.url, found.note) == ("http://a.test/x", "why")


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({"Old": {"A1": ["a.test"]}, "New": {"A1": ["b.test"]}}, 'sheet "Old" or "New"'),
        ({"Sheet": {"A1": ["a.test"], "CB1048576": ["b.test"]}}, "too large an area"),
        ({"Sheet": {}}, "empty"),
    ],
)
def test_a_workbook_is_refused_with_the_cause(sheets, cause):
    with pytest.raises(Unreadable, match=cause):
        read(workbook(**sheets))


def test_a_damaged_workbook_is_refused():
    with zipfile.ZipFile(io.BytesIO(workbook(Sheet={"A1": ["a.test"]}))) as whole:
        parts = {name: whole.read(name) for name in whole.namelist()}
    with pytest.raises(Unreadable, match="workbook"):
        read(zipped(parts | {"xl/workbook.xml": "<"}))


@pytest.mark.parametrize(
    "title",
    ["registry.test", "registry.test,", "Zone:,registry.test", "registry.test,Export", "registry.test\n\nnic.test"],
)
def test_a_title_that_is_a_name_is_no_domain(title):
    reading = Reading(io.BytesIO(f"{title}\ndomain,registered\na.test,2024-03-25\n".encode()), never)
    assert list(reading) == [Row("a.test", MARCH)]
    assert "Line 1 stands above the header" in reading.notes[0]


def test_only_titles_are_left_out_above_a_header():
    assert names("registry.test\nDomain\na.test\n") == ["a.test"]
    assert read("a.test,2024-03-25\ndomain,registered\nz.test,\n") == ([Row("a.test", MARCH), Row("z.test")], [])
    assert [row.name for row in read("a.test\nb.test\ndomain\nz.test\n")[0]] == ["a.test", "b.test", "z.test"]
