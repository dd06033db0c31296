from dataclasses import asdict

import pytest

from classification.classifiers.web_security_headers import classify
from classification.results import CouldNotTell
from tests.classification.classifiers.web_facts import HTTP, facts, reply, route


@pytest.mark.parametrize(
    ("headers", "effective"),
    [
        ([], set()),
        (["X-Frame-Options: DENY", "X-Content-Type-Options: nosniff"], {"frame_protection", "nosniff"}),
        (["content-security-policy: img-src *; frame-ancestors 'self'"], {"csp", "frame_protection"}),
        (["Content-Security-Policy: frame-ancestors *", "X-Frame-Options: DENY"], {"csp"}),
        (["Referrer-Policy: unsafe-url, same-origin"], {"referrer_policy"}),
        (["Content-Security-Policy-Report-Only: a", "X-Frame-Options: ALLOWALL", "Referrer-Policy: unsafe-url"], set()),
    ],
)
def test_only_a_header_with_an_effect_counts(headers, effective):
    assert {name for name, on in asdict(classify(facts(reply(HTTP, *headers)))).items() if on} == effective


def test_a_page_that_was_not_fetched_is_not_judged():
    with pytest.raises(CouldNotTell):
        classify(facts(route(HTTP, end="deferred")))
