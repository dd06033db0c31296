import pytest

from classification.inputs import ReportedPages
from tests.classification.classifiers.sample_pages import BAKERY, PHISH, labels, page, subject

KIT = ReportedPages((page(PHISH, url="https://shop.test/wp-content/x/"),))


@pytest.mark.parametrize(
    ("inputs", "origin", "reason"),
    [
        ((subject(), page(BAKERY), KIT), "hacked", "wp-content"),
        ((subject(age=4000), page(PHISH)), "hacked", "10 years"),
        ((subject(age=3), page(PHISH)), "malicious_registration", "3 days"),
        ((subject(age=1), page(PHISH)), "malicious_registration", "only 1 day before"),
        ((subject("paypal-login.test"),), "malicious_registration", "imitates a brand"),
        ((subject("paypal-login.test", age=4000), page(PHISH)), "unclear", "10 years"),
        ((page(PHISH),), "unclear", "Nothing"),
    ],
)
def test_origin(inputs, origin, reason):
    found = labels(*inputs)
    assert found["abuse.origin"] == origin
    assert reason in " ".join(found["abuse.origin_reasons"])


def test_only_a_flagged_domain_has_one():
    assert "abuse.origin" not in labels(subject(age=3), page(BAKERY))
