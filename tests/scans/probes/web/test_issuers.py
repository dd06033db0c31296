import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from classification.classifiers import tls_status
from classification.results import CouldNotTell
from demo.practice import Misbehaviour, PracticeDomain, Reply
from tests.scans.probes.web.scanning import assert_orderly, scan, scan_all

FORMS = {
    "DER": lambda certificate: certificate.public_bytes(Encoding.DER),
    "PEM": lambda certificate: certificate.public_bytes(Encoding.PEM),
    "PKCS #7": lambda certificate: pkcs7.serialize_certificates([certificate], Encoding.DER),
}


def publish(practice, reply):
    practice.add(PracticeDomain("issuer.test", pages={"/e1.der": reply}), PracticeDomain("a.test", cert="leaf_only"))


@pytest.mark.parametrize("form", FORMS)
def test_a_missing_intermediate_is_fetched_once_and_is_a_warning(practice, practice_context, form):
    publish(practice, FORMS[form](practice.authority.intermediate))
    practice.add(PracticeDomain("b.test", cert="leaf_only"))
    for result in scan_all(practice_context, ["a.test", "b.test"], delay=0.01).values():
        verdict = tls_status.classify(result.web)
        assert verdict.status == "incomplete_chain"
        assert [(each.code, each.severity) for each in verdict.findings] == [("tls.incomplete_chain", "warning")]
    assert_orderly(practice)


@pytest.mark.parametrize("reply", [Reply("", 404), b"not a certificate"])
def test_with_no_issuer_to_be_had_it_is_untrusted(practice, practice_context, reply):
    publish(practice, reply)
    assert tls_status.classify(scan(practice_context).web).status == "untrusted"


@pytest.mark.parametrize("reply", [Reply("", 503), Misbehaviour.RESET])
def test_an_authority_that_is_down_is_not_the_domains_fault(practice, practice_context, reply):
    publish(practice, reply)
    with pytest.raises(CouldNotTell):
        tls_status.classify(scan(practice_context).web)
