"""Which failures call for another try."""

import pytest

from scans.probes.web.facts import Exchange, Route, WebFacts
from scans.scan_types import scan_types
from tests.classification.classifiers.mail_facts import listed, server

ROBOTS = "http://a.test/robots.txt"


@pytest.mark.parametrize(
    ("servers", "transient"),
    [
        *(([server(code=None, error_kind=kind)], True) for kind in ("timeout", "refused", "unreachable", "reset")),
        ([server(code=None, error_kind="protocol", error="timed out")], False),
        ([server(code=421)], True),
        ([server(code=554)], False),
        ([server(refusal_code=454)], True),
        ([server(refusal_code=550)], False),
        ([server(error_kind="reset")], True),
        ([server(starttls=False, error_kind="tls")], False),
        ([server(starttls=True, error_kind="timeout")], False),
        ([server(code=None, error_kind="timeout"), server(starttls=True)], False),
    ],
)
def test_mail(servers, transient):
    assert scan_types()["smtp"].transient(listed(*servers)) is transient


@pytest.mark.parametrize(
    ("robots", "transient"),
    [
        ({"status": 500}, True),
        ({"status": 200}, False),
        ({"error_kind": "timeout"}, True),
        ({"error_kind": "protocol", "error": "timed out"}, False),
    ],
)
def test_web(robots, transient):
    facts = WebFacts(
        (Route(("http://a.test/",), "robots_denied"),),
        robots={"http://a.test": Route((ROBOTS,), "reply")},
        exchanges=(Exchange(ROBOTS, "192.0.2.1", 0, **robots),),
    )
    assert scan_types()["web"].transient(facts) is transient
