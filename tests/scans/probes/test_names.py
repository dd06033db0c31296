import pytest
from hypothesis import given
from hypothesis import strategies as st

from scans.probes.names import BadName, normalise, site_of, to_unicode


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" Example.TEST. ", "example.test"),
        ("straße.test", "xn--strae-oqa.test"),
        ("HÁČKYČÁRKY。test", "xn--hkyrky-ptac70bc.test"),
        ("XN--LS8H.test", "xn--ls8h.test"),
        ("123.test", "123.test"),
    ],
)
def test_a_name_has_one_form(text, name):
    assert normalise(text) == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a..test", "empty label"),
        ("a b.test", "a space"),
        ("-a.test", "hyphen"),
        ("a" * 64 + ".test", "longer than 63"),
        ("a." * 127 + "test", "longer than 253"),
        ("http://a.test/", "a URL"),
        ("192.0.2.1", "an IP address"),
        ("a.1", "a number"),
        ("a\u202e.test", "international name"),
    ],
)
def test_a_bad_name_gets_its_cause(text, cause):
    with pytest.raises(BadName, match=cause):
        normalise(text)


@given(st.text(max_size=30) | st.text("ax-n.ßÉ1。", max_size=12))
def test_any_text_is_refused_or_settles(text):
    try:
        name = normalise(text)
    except BadName:
        return
    assert name.isascii()
    assert normalise(name) == normalise(to_unicode(name)) == name


def test_names_that_idna_rejects_are_shown_as_they_are():
    assert [to_unicode(name) for name in ("xn--strae-oqa.test", "xn--ls8h.test")] == ["straße.test", "xn--ls8h.test"]


def test_a_site_is_a_registrable_domain():
    hosts = ["www.a.test", "x.y.a.co.uk", "a.github.io", "co.uk", "192.0.2.1", "::1"]
    assert [site_of(host) for host in hosts] == ["a.test", "a.co.uk", "github.io", "co.uk", "192.0.2.1", "::1"]
