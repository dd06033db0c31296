import pytest

from classification.classifiers.tls_version import classify
from classification.results import NotApplicable
from tests.classification.classifiers.web_facts import facts, secured


@pytest.mark.parametrize(
    ("name", "version", "findings"), [("TLSv1", "1.0", 1), ("TLSv1.1", "1.1", 1), ("TLSv1.2", "1.2", 0)]
)
def test_below_1_2_is_outdated(name, version, findings):
    result = classify(secured(version=name))
    assert (result.version, len(result.findings)) == (version, findings)


def test_no_tls_has_no_version():
    with pytest.raises(NotApplicable):
        classify(facts())
