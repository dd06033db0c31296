from dataclasses import astuple

import pytest

from classification.classifiers.web_destination import classify
from classification.results import CouldNotTell, NotApplicable
from tests.classification.classifiers.web_facts import HTTP, WWW_HTTPS, facts, route


@pytest.mark.parametrize(
    ("url", "end", "other_site", "other_tld"),
    [
        (WWW_HTTPS, "reply", False, False),
        ("https://b.test/", "reply", True, False),
        ("https://a.example/", "deferred", True, True),
        ("http://192.0.2.1/", "no_reply", True, False),
    ],
)
def test_where_a_redirect_leads(url, end, other_site, other_tld):
    assert astuple(classify(facts(route(HTTP, url, end=end)))) == (url, 1, other_site, other_tld, False)


def test_a_loop_leads_nowhere_and_an_unfetched_page_is_unknown():
    with pytest.raises(NotApplicable):
        classify(facts(route(HTTP, HTTP, end="redirect_loop")))
    with pytest.raises(CouldNotTell):
        classify(facts(route(HTTP, end="robots_denied")))
