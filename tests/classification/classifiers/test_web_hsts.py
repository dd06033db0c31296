import pytest

from classification.classifiers.web_hsts import classify
from classification.results import NotApplicable
from tests.classification.classifiers.web_facts import HTTP, HTTPS, facts, reply, route, session

NAME = "Strict-Transport-Security"


@pytest.mark.parametrize(
    ("value", "verdict", "expected"),
    [
        ('Max-Age="600"; includeSubDomains', "valid", (True, 600, True, 0)),
        ("max-age=600", "valid", (True, 600, False, 0)),
        ("max-age=0", "valid", (False, None, None, 0)),
        ("max-age=600", "expired", (False, None, None, 0)),
        ("max-age=1y", "valid", (False, None, None, 1)),
        ("max-age=1; max-age=2", "valid", (False, None, None, 1)),
    ],
)
def test_what_a_browser_would_remember(value, verdict, expected):
    result = classify(facts(route(HTTP, HTTPS), reply(HTTPS, f"{NAME}: {value}", tls=session(verdict))))
    assert (result.on, result.max_age, result.subdomains, len(result.findings)) == expected


def test_neither_plain_http_nor_another_site_counts():
    away, header = "https://b.test/", f"{NAME}: max-age=600"
    with pytest.raises(NotApplicable):
        classify(facts(route(HTTP, away), reply(HTTP, header), reply(away, header, tls=session())))
