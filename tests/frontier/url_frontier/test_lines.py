"""The client's file format."""

import gzip
import json

import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st

from frontier.client.files import UnreadableInput, open_input, read_items
from frontier.client.lines import BadLine, item_line, parse_item
from frontier.protocol import urlfrontier_pb2 as wire
from tests.frontier.url_frontier.remote import discovered, known

A, B = "https://a.test/", "https://bücher.test/"
words, dates = st.text(max_size=5), st.integers(0, 2**64 - 1)


def read(path, content):
    path.write_bytes(content)
    bad = []
    with open_input(path) as file:
        return list(read_items(file, lambda number, _: bad.append(number))), bad


@given(
    words, words, words, dates, dates, st.dictionaries(words, st.lists(words, max_size=2), max_size=2), st.booleans()
)
def test_lines_mean_the_same_to_protobufs_own_json_mapping(url, key, crawl, date, created, metadata, is_known):
    item = known(url, date, key=key, crawl=crawl) if is_known else discovered(url, key=key, crawl=crawl)
    item.ID, item.creation_date = key, created
    for name, values in metadata.items():
        (item.known if is_known else item.discovered).info.metadata[name].values.extend(values)
    assert json.loads(item_line(item)) == json_format.MessageToDict(item)
    assert len(item_line(item).splitlines()) == 1
    assert parse_item(json_format.MessageToJson(item, indent=None, preserving_proto_field_name=True)) == item


def test_the_layout_is_compact_with_the_creation_date_first():
    item = known(A, 1700000500, key="a.test", crawl="DEFAULT")
    item.creation_date = 1700000000
    line = (
        '{"creationDate":"1700000000","known":{"info":{"url":"https://a.test/","key":"a.test","crawlID":"DEFAULT"},'
        '"refetchableFromDate":"1700000500"}}'
    )
    assert (item_line(item), parse_item(line)) == (line, item)


def test_other_spellings_that_are_valid():
    line = '{"discovered":null,"known":{"refetchable_from_date":5,"info":{"url":"a\\u003db","metadata":null}}}'
    assert (parse_item(line), parse_item("{}")) == (known("a=b", 5), wire.URLItem())


@pytest.mark.parametrize(
    "line",
    [
        '{"url":"x"}',
        '{"id":"x"}',
        '{"ID":"x","ID":"y"}',
        '{"ID":5}',
        '{"ID":"\\ud800"}',
        '{"creationDate":1,"creation_date":1}',
        '{"known":{},"discovered":{}}',
        '{"known":{"info":{"crawlId":"x"}}}',
        '{"known":{"info":{"crawl_id":"x"}}}',
        '{"known":{"info":{"metadata":{"a":"b"}}}}',
        '{"known":{"info":{"metadata":{"a":["b"]}}}}',
        '{"known":{"info":{"metadata":{"a":{"values":[1]}}}}}',
        '{"known":{"info":{"metadata":{"\\ud800":{"values":["\\ud800"]}}}}}',
        '{"discovered":{"refetchableFromDate":1}}',
        *(f'{{"known":{{"refetchableFromDate":{date}}}}}' for date in ["-1", "1.5", '"-1"', "true", "NaN", 2**64]),
        "{} trailing",
        '{"known":',
        pytest.param('{"known":' * 100_000, id="deep"),
    ],
)
def test_invalid_lines(line):
    with pytest.raises(BadLine):
        parse_item(line)


@pytest.mark.parametrize("form", ["{}\n{}\n", "{}\r\n{}", "{}\r{}\r", "\ufeff{}\n\ufeff{}\n", "\n \t{}\xa0\n\n{} \n"])
def test_files_as_editors_save_them(tmp_path, form):
    assert read(tmp_path / "urls", form.format(A, B).encode()) == ([A, B], [])


def test_bad_and_endless_lines_are_numbered_from_1_with_blank_lines_counted(tmp_path):
    content = f"\n{{\n# note\n{'x' * 5_000_000}\n{'é' * 1_500_000}\n{A}"
    assert read(tmp_path / "urls", content.encode()) == (["# note", A], [2, 4, 5])


def test_the_first_line_that_is_plainly_no_url_gets_a_warning(tmp_path, capsys):
    assert read(tmp_path / "urls", f"{A}\n# one\n# two".encode()) == ([A, "# one", "# two"], [])
    assert [line[:32] for line in capsys.readouterr().err.splitlines()] == ["Line 2 does not look like a URL,"]


def test_gzip_members_are_read_through(tmp_path):
    assert read(tmp_path / "urls.gz", gzip.compress(f"{A}\n".encode()) + gzip.compress(B.encode())) == ([A, B], [])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("urls", f"{A}\n{B}".encode("latin-1"), "line 2 is not valid UTF-8"),
        ("urls", A.encode("utf-16"), "UTF-16"),
        ("urls", A.encode("utf-16-be"), "UTF-16"),
        ("urls.GZ", gzip.compress(b"x", mtime=0), "must end in .gz"),
        ("urls.gz", A.encode(), "Not a gzipped file"),
        ("urls.gz", gzip.compress(A.encode(), mtime=0)[:-9], "ended before"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(UnreadableInput, match=cause):
        read(tmp_path / name, content)
