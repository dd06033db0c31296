import pytest

from classification.classifiers.web_status import classify
from classification.results import CouldNotTell
from tests.classification.classifiers.web_facts import HTTP, HTTPS, facts, reply, route


@pytest.mark.parametrize(("code", "status"), [(200, "ok"), (204, "ok"), (304, "error"), (404, "error")])
def test_only_2xx_is_ok(code, status):
    result = classify(facts(reply(status=code)))
    assert (result.status, result.findings) == (status, ())


def test_a_server_error_for_robots_txt_is_an_error():
    assert classify(facts(route(HTTP, end="robots_error"))).status == "error"


def test_no_address_is_an_error_after_a_redirect():
    assert classify(facts(route(HTTP, end="no_address"))).status == "no_address"
    assert classify(facts(route(HTTP, "http://b.test/", end="no_address"))).status == "error"


@pytest.mark.parametrize("end", ["opted_out", "no_route", "lookup_failed", "pending"])
def test_what_we_did_not_measure_has_no_status(end):
    with pytest.raises(CouldNotTell):
        classify(facts(route(HTTP, end=end)))


def test_a_loop_beside_the_main_page_is_found_too():
    result = classify(facts(reply(truncated=True), route(HTTPS, HTTPS, end="redirect_loop")))
    assert (result.status, [each.code for each in result.findings]) == ("ok", ["web.truncated", "web.redirect_loop"])
