import bz2
import csv
import gzip
import io
import json
import os
import threading
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime

import dns.zone
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scans.importers.dates import parse_date
from scans.importers.reading import Hints, Reading, Row, Unreadable, read_names
from scans.importers.rows import Truncated
from scans.importers.streams import MAX_LINE, TextReader
from scans.probes.names import normalise

NAMES = ["shop.test", "xn--bcher-kva.test", "c.test"]
LIST = "shop.test\nbücher.test\nc.test\n"
SOA = "test.\t900\tin\tsoa\ta.nic.test. h.nic.test. 1 1800 900 604800 900\n"


def read(content, origin=None, **hints):
    bad = []
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_names(file, lambda *row: bad.append(row), origin, Hints(**hints))), bad


def names(content, origin=None, **hints):
    rows, bad = read(content, origin, **hints)
    assert bad == []
    return [row.name for row in rows]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(LIST.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        gzip.compress(LIST.encode()),
        bz2.compress(LIST.encode()),
        zipped({"top/list.csv": LIST, "__MACOSX/._list.csv": "x", "README.txt": "x"}),
        "SHOP.TEST.\r\n\r\n  Bücher.test\xa0\rc.test",
        "```\n# ours\nshop.test # the first\n- bu\u0308cher.test\n'c.test',\n```\n",
        "shop.test, bücher.test; c.test",
        "Domain\n" + LIST,
        "1,shop.test\n2,bücher.test\n3,c.test\n",
        "#N/A,shop.test\n#DIV/0!,bücher.test\n#3,skipped.test\n3,c.test\n",
        "1 shop.test\n2   bücher.test\n3 c.test\n",
        "Rank,Domain,TLD,IDN_Domain\n1,shop.test,test,shop.test\n2,bücher.test,test,x.test\n3,c.test,test,c.test\n",
        "sep=;\nOur domains;\n;\nName;Domain name\nA.Smith;shop.test\n;\nB.Jones;bücher.test\nC;c.test\n",
        "export.csv\ndomain\tns\nshop.test\ta.example\nbücher.test\ta.example\nc.test\ta.example\n",
        "| domain | n |\n|---|---|\n| shop.test | 1 |\n| bücher.test | 2 |\n| c.test | 3 |\n",
        '{"Domain": "shop.test", "n": NaN}\n"bücher.test"\n\n{"name": "c.test"}\n',
        json.dumps([{"domain": name, "more": {"a": 1}} for name in NAMES], indent=2),
    ],
    ids=lambda value: ascii(value[:20]) if isinstance(value, str) else "bytes",
)
def test_each_way_of_saving_gives_the_same_names(content):
    assert names(content) == NAMES


@pytest.mark.parametrize("content", [LIST.encode(), gzip.compress(LIST.encode()), zipped({"a": LIST})], ids=len)
def test_standard_input_may_be_a_pipe(content, monkeypatch):
    out, into = os.pipe()
    os.write(into, content)
    os.close(into)
    with open(out) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert [row.name for row in read_names("-", print)] == NAMES


def test_rows_come_before_the_input_ends():
    out, into = os.pipe()
    with open(out, "rb") as pipe, open(into, "wb", buffering=0) as writer:
        writer.write(b"a.test\n" * 1000)
        giving_up = threading.Timer(20, writer.close)
        giving_up.start()
        assert next(read_names(pipe, print)).name == "a.test"
        assert not writer.closed
        giving_up.cancel()


def test_registration_data():
    rows, bad = read(
        'Contact,Domain,Created On,Registrar,Status\nAnn <a@x.test>,a.test,2024-03-25," Reg,\nInc.\0",ok\n'
        "n/a,b.test,soon,NULL\nAnn Smith,c.test\n"
    )
    moment = datetime(2024, 3, 25, tzinfo=UTC)
    assert rows == [Row("a.test", moment, "Reg, Inc.", "ok", "a@x.test"), Row("b.test"), Row("c.test")]
    assert [line for line, _ in bad] == [4, 5]
    assert "Smith" not in str(bad)


def test_bad_rows_are_reported_by_line_and_the_rest_go_in():
    rows, bad = read("a.test\n\nb_c.test\nhttp://d.test/\n192.0.2.1\ne f.test\nTotal\n\x1b[2J.test\ng.test\n")
    assert [row.name for row in rows] == ["a.test", "g.test"]
    assert [line for line, _ in bad] == [3, 4, 5, 6, 7, 8]
    assert bad[1][1] == '"http://d.test/": it is a URL, not a domain name'
    assert "\x1b" not in bad[5][1]


def test_a_stray_quote_swallows_no_rows():
    assert names('domain,registrar\nshop.test,"Reg\nbücher.test,x\nc.test,"Other"\n') == NAMES


def test_a_zones_list_may_hold_bare_labels_and_no_foreign_names():
    assert names("domain\nshop\nbücher\nc\n", "Test.") == NAMES
    assert names("com\nname\nhost\n", ".") == ["com", "name", "host"]
    assert read("a.test\nb.example\n", "test") == ([Row("a.test")], [(2, '"b.example": it is not under test')])


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-25T14:30:00Z", "2024-03-25 16:30:00+02", "25/03/2024 14:30", "3/25/24 2:30 PM", "25.03.2024 14:30"),
        *("2024/03/25 14:30:00 UTC", "Mon, 25 Mar 2024 09:30:00 -0500", "March 25th, 2024 14:30", "25-Mar-24 14:30"),
        *("45376.604166667", "1711377000", "1711377000000", "20240325143000", "Mon Mar 25 14:30:00 UTC 2024"),
    ],
)
def test_date_spellings(text):
    assert parse_date(text)[0] == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)


def test_a_later_date_settles_the_order_of_earlier_ones():
    table = "domain,registered\na.test,01/02/2024\nb.test,{}\n"
    assert read(table.format("13/02/2024"))[0][0].registered_at.month == 2
    assert read(table.format("02/13/2024"))[0][0].registered_at.month == 1
    assert read(table.format(""), date_order="mdy")[0][0].registered_at.month == 1
    assert names(table.format(""), names_only=True) == ["a.test", "b.test"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("domain,registered\na.test,01/02/2024\n", '"01/02/2024" on line 2 could be day first.*--date-order'),
        ("domain,registered\na.test,13/02/2024\nb.test,02/13/2024\n", "lines 2 and 3"),
        ("a.test,ns.example\nb.test,ns.example\n", "Columns 1 and 2.*--column"),
        ("магазин.test\n".encode("cp1251"), "Line 1.*--encoding"),
        ("domain,registrar\na.test,x\nмагазин.test,Some Registrar Ltd\n".encode("cp1251"), "Line 3.*--encoding"),
        ("", "no domain names"),
        ("<!DOCTYPE html>\na.test\n", "web page"),
        (bytes(range(256)), "not text"),
        (zipped({"[Content_Types].xml": ""}), "Save it as CSV"),
        (zipped({"a.txt": LIST, "b.txt": LIST}), "holds 2"),
        (zipped({"a.txt": LIST})[:-30], "damaged or truncated"),
        ("a.test\n" + "x" * (MAX_LINE + 1), "Line 2 is longer than the limit"),
        (gzip.compress((b" " * 9999 + b"\n") * 1000), "over 200 times its size"),
        ("nothing\n" * 2000, "first 1,000 rows are all bad"),
        ("$ORIGIN test.\n$INCLUDE other.zone\n", r"Line 2 has \$INCLUDE"),
        ("shop 60 IN NS a.example.\n", "relative name.*--zone"),
        (SOA + SOA.replace("test.\t", "other.\t"), "that of other, not test"),
    ],
    ids=lambda value: ascii(value[:20]) if isinstance(value, str) else "bytes",
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_options_settle_what_is_ambiguous():
    assert names("a.test,ns.example\nb.test,ns.example\n", column="1") == ["a.test", "b.test"]
    assert names("alt,neu\na.test,b.test\n", column="Neu") == ["b.test"]
    assert names("магазин.test\n".encode("cp1251"), encoding="cp1251") == ["xn--80aairftm.test"]


def test_the_size_limit_counts_unpacked_bytes():
    with pytest.raises(Unreadable, match="larger than the limit"):
        list(TextReader(io.BytesIO(gzip.compress(b"a.test\n" * 1000)), max_bytes=5000).lines())


def test_a_cut_archive_gives_only_whole_rows_and_then_says_so():
    whole = [f"n{number * 7919}.test" for number in range(3000)]
    found = []
    with pytest.raises(Truncated):
        for row in read_names(io.BytesIO(gzip.compress("\n".join(whole).encode())[:5000]), print):
            found.append(row.name)
    assert found == whole[: len(found)] != []


def test_zone_file_syntax():
    zone = r"""; a comment
$TTL 1h
$ORIGIN .
test IN SOA a.nic.test. h.nic.test. ( 1 ; serial (
    2 3 4 5 )
     NS a.nic.test.
$origin test.
txt  TXT "a ; ( \" NS x"
Shop 1d IN A 192.0.2.1
     IN 300 NS ns1.shop
     NS ns2.shop
ns1.shop A 192.0.2.2
xn--bcher-kva ( NS
    x.example. )
hash NSEC3 1 1 0 - next NS
     RRSIG NS 8 2 1 2 3 4 test. AAAA
\099.test. ns x.example.
"""
    assert names(zone) == NAMES


def test_the_apex_is_no_domain_even_before_its_soa():
    assert names(f"test. 1 IN NS a.nic.test.\nc.test. 1 IN NS x.\n{SOA}") == ["c.test"]
    assert names("test. 1 IN NS a.nic.test.\nc.test. 1 IN NS x.\n") == ["c.test"]


@pytest.mark.parametrize(
    ("content", "doubted"),
    [
        (f"{SOA}a.test.\t1\tin\tns\tx.\n{SOA}", False),
        (f"{SOA}a.test.\t1\tin\tns\tx.\n", True),
        (f"{SOA}a.test.\t1\tin\tns\tx.\n".upper(), False),
        (f"{SOA}a.test.\t1\tin\tns\tx.\nb.test.\t1\tin".upper(), True),
        ("a.test\nb.test", False),
        ("a.test\nb.te", True),
    ],
)
def test_signs_of_truncation(content, doubted):
    reading = Reading(io.BytesIO(content.encode()), print, "test")
    assert next(iter(list(reading))).name == "a.test"
    assert bool(reading.doubt) == doubted


labels = st.from_regex(r"[a-z0-9]([a-z0-9]{0,8})", fullmatch=True)


@given(
    st.lists(
        st.tuples(labels, st.dates(date(1990, 1, 1), date(2030, 1, 1)), st.text('aZ,;"|\\', max_size=8)), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_is_read_as_it_was_written(rows, separator, quoting, spelling, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["registrar", "domain", "created"])
    writer.writerows([registrar, f"{label}.test", day.strftime(spelling)] for label, day, registrar in rows)
    found, bad = read(text.getvalue().encode(encoding))
    assert bad == []
    assert [(row.name[:-5], row.registered_at.date(), row.registrar) for row in found] == rows


@given(
    st.lists(
        st.tuples(
            labels.flatmap(lambda label: st.sampled_from([label, label.upper(), f"{label}.test.", "", "@"])),
            st.sampled_from(["", "60", "IN", "1h in", "IN 60"]),
            st.sampled_from(["NS a.example.", "ns ( ; c\n b )", "A 192.0.2.1", 'TXT "NS ; ("', "MX 1 ns ; NS x"]),
        )
    )
)
def test_any_zone_gives_the_delegations_that_dnspython_finds(records):
    text = "$ORIGIN test.\n$TTL 60\n@ SOA a b 1 2 3 4 5\nfirst NS a\n" + "".join(" ".join(r) + "\n" for r in records)
    zone = dns.zone.from_text(text, relativize=False, check_origin=False)
    assert set(names(text)) == {name.to_text(True).lower() for name, _ in zone.iterate_rdatasets("NS")} - {"test"}


PIECES = [*'\n\n\t ,;"()\\{}[]#@\0', "a.test", "domain", "date", "IN NS", " SOA ", "$ORIGIN ", "1/2/24", "é", '"name":']


@given(
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "".join(pieces).encode()),
    st.sampled_from([b"", b"\x1f\x8b\x08", b"PK\3\4", b"\xff\xfe", b"domain,date\n", b"$TTL 1\n", b'{"domain":']),
    st.sampled_from([None, "test", "."]),
)
def test_any_bytes_give_valid_names_or_a_refusal(content, start, origin):
    with suppress(Unreadable):
        assert all(normalise(row.name) == row.name for row in read(start + content, origin)[0])


@given(st.text("0123456789/.-: +TZmarpé²٣", max_size=25))
def test_any_text_is_a_plausible_date_or_none(text):
    with suppress(ValueError):
        assert 1980 <= parse_date(text, "dmy")[0].year < 2200


@pytest.mark.parametrize("text", ["March 2024", "25/03", "25 March", "99/03/25", "25 Mar 2024 14:30 CST", "14:30"])
def test_a_date_that_would_need_a_guess_is_none(text):
    with pytest.raises(ValueError):
        parse_date(text, "dmy")


def test_an_offset_after_gmt_is_ahead_of_it():
    assert parse_date("25 Mar 2024 16:30 GMT+02:00").moment == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_and_at_the_edge_of_a_block(encoding):
    for padding in range(508, 513):
        content = f"#{'-' * padding}\n" + "abc.tes\n" * 8191 + "bücher.test\n" * 6000
        assert set(names(content.encode(encoding))) == {"abc.tes", "xn--bcher-kva.test"}


def test_a_stray_byte_far_into_a_utf8_file_costs_one_row():
    rows, bad = read(LIST.encode() * 9000 + b"caf\xe9.test\nlast.test\n")
    assert rows[-1].name == "last.test"
    assert [line for line, _ in bad] == [27_001]
