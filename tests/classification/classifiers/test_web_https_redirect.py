import pytest

from classification.classifiers.web_https_redirect import classify
from classification.results import CouldNotTell, NotApplicable
from tests.classification.classifiers.web_facts import HTTP, HTTPS, WWW_HTTP, WWW_HTTPS, facts, reply, route


def test_it_is_where_the_visitor_ends_up_that_counts():
    assert classify(facts(route(HTTP, HTTPS))).redirects is True
    assert classify(facts(route(HTTP, HTTPS, WWW_HTTP))).redirects is False
    assert classify(facts(route(WWW_HTTP, WWW_HTTPS, end="robots_denied"), main=2)).redirects is True


def test_without_a_reply_on_port_80():
    with pytest.raises(NotApplicable):
        classify(facts(reply(HTTPS), main=1))
    with pytest.raises(CouldNotTell):
        classify(facts(route(HTTP, end="deferred")))
