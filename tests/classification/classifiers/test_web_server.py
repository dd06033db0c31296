from dataclasses import astuple

import pytest

from classification.classifiers.web_server import classify
from classification.results import NotApplicable
from tests.classification.classifiers.web_facts import facts, reply


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("nginx", ("nginx", None)),
        ("Apache/2.4.57 (Debian) OpenSSL/3.0", ("apache", "2.4.57")),
        ("Microsoft-IIS/10.0", ("microsoft-iis", "10.0")),
        ("Jetty(9.4.51.v20230217)", ("jetty", "9.4.51")),
        ("<script>", (None, None)),
        ("x" * 100, (None, None)),
        ("", (None, None)),
    ],
)
def test_product_and_version(header, expected):
    assert astuple(classify(facts(reply("http://a.test/", f"Server: {header}")))) == expected


def test_no_reply_has_no_server():
    with pytest.raises(NotApplicable):
        classify(facts())
