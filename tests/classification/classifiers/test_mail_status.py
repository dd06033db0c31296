import pytest

from classification.classifiers.mail_status import classify
from classification.results import CouldNotTell
from scans.probes.smtp.facts import MxServer, SmtpFacts
from tests.classification.classifiers.mail_facts import listed, server


@pytest.mark.parametrize(
    ("facts", "status"),
    [
        (listed(server(code=554, untried=True), server()), "ok"),
        (listed(server(code=None), server(code=421)), "refused"),
        (listed(server(code=None), server(port=587)), "unreachable"),
        (listed(MxServer("gone.test", 10, resolved="no_address")), "unreachable"),
        (SmtpFacts("null"), "null_mx"),
        (SmtpFacts("absent"), "no_mx"),
    ],
)
def test_status(facts, status):
    assert classify(facts).status == status


@pytest.mark.parametrize("facts", [SmtpFacts("unknown"), listed(server(code=554), server(code=None, untried=True))])
def test_what_we_did_not_try_is_not_blamed(facts):
    with pytest.raises(CouldNotTell):
        classify(facts)
