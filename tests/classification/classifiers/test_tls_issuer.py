from dataclasses import astuple

import pytest

from classification.classifiers.tls_issuer import classify
from tests.classification.classifiers.web_facts import secured

EV, DV = "2.23.140.1.1", "2.23.140.1.2.1"


@pytest.mark.parametrize(
    ("certificate", "expected"),
    [
        ({"issuer_organisation": "Authority", "policies": ("1.2.3", EV)}, ("Authority", "ev")),
        ({"organisation": "Shop", "policies": (DV,)}, ("R1", "dv")),
        ({"organisation": "Shop"}, ("R1", "ov")),
        ({"verdict": "untrusted", "policies": (EV,)}, ("R1", None)),
        ({"verdict": "expired", "self_signed": True, "policies": (EV,)}, (None, None)),
    ],
)
def test_issuer_and_kind(certificate, expected):
    assert astuple(classify(secured(issuer="R1", **certificate))) == expected
