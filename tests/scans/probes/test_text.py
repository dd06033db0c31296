from hypothesis import given
from hypothesis import strategies as st

from scans.probes.text import clean, from_wire


def test_what_a_terminal_or_a_database_would_act_on_is_replaced():
    assert clean("a\r\n\x1b[0m\x00\u202e\udc80é") == "a  \ufffd[0m\ufffd\ufffd\ufffdé"


def test_bytes_are_utf8_or_else_latin_1():
    assert from_wire("café".encode()) == from_wire(b"caf\xe9") == "café"


@given(st.binary())
def test_any_bytes_become_one_short_line(raw):
    text = from_wire(raw, 20)
    assert len(text) <= 20
    assert len(text.splitlines()) <= 1
    assert b"\0" not in text.encode()
