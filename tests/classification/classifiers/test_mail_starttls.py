import pytest

from classification.classifiers.mail_starttls import classify
from classification.results import CouldNotTell, NotApplicable
from scans.probes.smtp.facts import SmtpFacts
from tests.classification.classifiers.mail_facts import listed, server


def test_the_first_server_gives_the_label_and_any_the_finding():
    good, bad = server("good.test", starttls=True), server("bad.test", starttls=False)
    assert classify(listed(good)).findings == ()
    assert classify(listed(server(), bad, good)).works is False
    result = classify(listed(good, bad))
    assert result.works is True
    assert "fails on bad.test." in result.findings[0].message


@pytest.mark.parametrize(
    ("facts", "error"),
    [
        (listed(server()), CouldNotTell),
        (listed(server(port=587, starttls=True)), CouldNotTell),
        (listed(server(refusal_code=454, error="it answered STARTTLS with 454")), CouldNotTell),
        (listed(server(starttls=False, error="it answered STARTTLS with 454")), CouldNotTell),  # as released
        (SmtpFacts("unknown"), CouldNotTell),
        (SmtpFacts("null"), NotApplicable),
    ],
)
def test_no_answer(facts, error):
    with pytest.raises(error):
        classify(facts)


@pytest.mark.parametrize("cause", [{"refusal_code": 554}, {"error_kind": "tls"}])
def test_a_refusal_for_good_or_a_failed_handshake_is_a_finding(cause):
    result = classify(listed(server(starttls=False, error="it failed", **cause)))
    assert (result.works, len(result.findings)) == (False, 1)
