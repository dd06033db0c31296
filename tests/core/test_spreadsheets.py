import csv

import pytest

from core.spreadsheets import csv_lines


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        ("\r\n=1", "'  =1"),
        ("＝1", "'＝1"),
        ("a;=1", "a;'=1"),
        ('a,"=1"', 'a,"=1"'),
        ("shop-1.test", "shop-1.test"),
        (-1.5, "-1.5"),
        (None, ""),
    ],
)
def test_text_cannot_become_a_formula(value, written):
    assert list(csv.reader(csv_lines(["a", "b"], [[value, 1]]))) == [["a", "b"], [written, "1"]]
