import pytest

from classification.classifiers.mail_certificate import classify
from classification.results import CouldNotTell, NotApplicable
from scans.probes.certificates import CertificateInfo
from scans.probes.tls import TlsSession
from tests.classification.classifiers.mail_facts import listed, server


def showing(verdict, host="mx.a.test", **session):
    return server(host, starttls=True, tls=TlsSession("TLSv1.3", "", verdict, "why", (), CertificateInfo()), **session)


def test_the_first_server_gives_the_label_and_each_bad_one_a_finding():
    result = classify(listed(showing("valid"), showing("expired", "backup.test")))
    assert result.verdict == "valid"
    (finding,) = result.findings
    assert finding.message.startswith("The certificate of backup.test is not valid: why.")


def test_another_hosts_certificate_is_not_judged():
    with pytest.raises(CouldNotTell):
        classify(listed(showing("wrong_name", for_other_host=True)))


def test_without_starttls_there_is_no_certificate():
    with pytest.raises(NotApplicable):
        classify(listed(server(starttls=False)))
