import pytest

from classification.lookalikes import Brand
from classification.models import Threshold, WatchedBrand
from classification.policy import current_policy, install_defaults
from classification.signals import DEFAULT_POLICY, abuse_signals

pytestmark = pytest.mark.django_db


def test_a_new_installation_has_the_default_policy():
    policy = current_policy()
    assert policy.thresholds == {name: DEFAULT_POLICY.threshold(name) for name in abuse_signals()}
    assert set(policy.brands) == set(DEFAULT_POLICY.brands)


def test_removed_brands_stay_away_after_an_upgrade():
    WatchedBrand.objects.all().delete()
    install_defaults()
    assert current_policy().brands == ()


def test_an_admin_edits_a_threshold_and_adds_a_brand(admin_client):
    url = f"/admin/classification/threshold/{Threshold.objects.get(signal='phishing').pk}/change/"
    assert admin_client.post(url, {"score": "7"}).status_code == 200
    assert admin_client.post(url, {"score": "0.9"}).status_code == 302
    brand = {"name": "Test Bank", "keywords": "TestBank, tbank", "own_domains": "TestBank.test.\nbänk.test"}
    admin_client.post("/admin/classification/watchedbrand/add/", brand)
    policy = current_policy()
    assert policy.threshold("phishing") == 0.9
    assert Brand("Test Bank", ("testbank", "tbank"), ("testbank.test", "xn--bnk-qla.test")) in policy.brands


@pytest.mark.parametrize(
    ("keywords", "own", "message"),
    [
        ("a", "", "too short"),
        ("x.test", "", "cannot stand"),
        ("bank", "http://a.test", "a URL"),
        ("bank", "nl", "whole"),
    ],
)
def test_a_bad_brand_is_refused(admin_client, keywords, own, message):
    brand = {"name": "B", "keywords": keywords, "own_domains": own}
    assert message in admin_client.post("/admin/classification/watchedbrand/add/", brand).text
