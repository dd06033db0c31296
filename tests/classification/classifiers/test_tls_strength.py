from dataclasses import replace

import pytest

from classification.classifiers.tls_strength import classify, classify_mail
from classification.results import CouldNotTell
from tests.classification.classifiers.mail_facts import listed, server
from tests.classification.classifiers.web_facts import HTTPS, facts, reply, secured, session

SHA1, SHA256 = "1.2.840.113549.1.1.5", "1.2.840.113549.1.1.11"


@pytest.mark.parametrize(
    ("tls", "expected"),
    [
        (session(key="RSA 2048", signature=SHA256), []),
        (session(key="EC secp256r1", signature=SHA1, self_signed=True), []),
        (session(key="RSA 1024", signature=SHA256), ["tls.weak_key"]),
        (session(key="RSA 4096", signature=SHA1), ["tls.weak_signature"]),
        (
            replace(session(key="RSA 2048", signature=SHA256), issuer_key="RSA 1024", issuer_signature=SHA1),
            ["tls.weak_key", "tls.weak_signature"],
        ),
    ],
)
def test_weak_keys_and_signatures(tls, expected):
    web = classify(facts(reply(HTTPS, tls=tls)))
    assert (web.is_weak, [each.code for each in web.findings]) == (bool(expected), expected)
    assert classify_mail(listed(server(starttls=True, tls=tls))).is_weak is bool(expected)


def test_an_older_scan_does_not_show_that_the_signature_is_strong():
    with pytest.raises(CouldNotTell):
        classify(secured(key="RSA 2048"))
