import pytest

from classification.classifiers.tls_status import classify
from classification.results import CouldNotTell, NotApplicable
from tests.classification.classifiers.web_facts import HTTP, HTTPS, WWW_HTTPS, facts, reply, route, session


def test_the_domain_gives_the_label_and_www_a_finding_too():
    result = classify(facts(reply(HTTPS, tls=session()), reply(WWW_HTTPS, tls=session("wrong_name"))))
    (finding,) = result.findings
    assert (result.status, finding.code) == ("valid", "tls.wrong_name")
    assert "www.a.test: why." in finding.message


def test_www_stands_in_and_another_site_does_not():
    assert classify(facts(reply(WWW_HTTPS, tls=session("expired")))).status == "expired"
    away = "https://a.test.example/"
    assert classify(facts(route(HTTP, away), reply(away, tls=session()))).status == "none"


def test_a_port_that_was_not_tried_is_not_called_none():
    with pytest.raises(CouldNotTell):
        classify(facts(route(HTTPS, end="deferred")))
    with pytest.raises(NotApplicable):
        classify(facts(route(HTTPS, end="forbidden")))
