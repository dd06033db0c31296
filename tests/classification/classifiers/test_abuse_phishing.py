from dataclasses import replace

import pytest

from classification.inputs import ReportedPages
from classification.lookalikes import Brand
from classification.signals import DEFAULT_POLICY
from tests.classification.classifiers.sample_pages import BAKERY, PHISH, labels, page, results

FORM = '<form method="post" action="login.php">Naam <input name="user"> Wachtwoord <input type="password"></form>'


def test_a_credential_form_fires_with_reasons_that_can_be_checked():
    found = labels(page(PHISH))
    reasons = " ".join(found["abuse.phishing_reasons"])
    assert found["abuse.phishing"] is True
    assert all(
        each in reasons for each in ("password", '"verify your account"', "shop.test is not that brand's", "next.php")
    )


@pytest.mark.parametrize(
    "html",
    [
        BAKERY,
        f"<title>Tennisclub De Bal</title><p>Log in om een baan te reserveren.</p>{FORM}",
        '<title>Roundcube Webmail</title><form><input id="rcmloginuser"><input type="password"></form>',
        "<title>Apple Tree Cottage</title><p>A quiet holiday cottage for four.</p><img src=cottage.jpg>",
        "<title>Ing. Jan Novák</title><p>Projekce rodinných domů.</p><img src=foto.jpg>",
        "<title>Under construction</title>",
    ],
)
def test_small_honest_pages_do_not_fire(html):
    assert labels(page(html))["abuse.phishing"] is False


def test_a_brands_own_host_is_exempt_but_not_its_user_content():
    assert labels(page(PHISH, url="https://www.paypal.com/signin"))["abuse.phishing_score"] == 0
    assert labels(page(PHISH, url="https://paypal.com.shop.test/"))["abuse.phishing"] is True
    assert labels(page(PHISH, url="https://sites.google.com/view/x"))["abuse.phishing"] is True


def test_a_copy_of_a_brand_that_the_admin_added():
    links = "".join(f'<a href="https://www.zeebank.test/{n}">Sparen</a>' for n in range(9))
    copy = page(f"<title>Zeebank</title>{links}{FORM}")
    policy = replace(DEFAULT_POLICY, brands=(Brand("Zeebank", ("zeebank",), ("zeebank.test",)),))
    found = labels(copy, policy)
    assert found["abuse.phishing"] and "most links lead there" in " ".join(found["abuse.phishing_reasons"])


def test_the_admins_threshold_decides():
    strict = replace(DEFAULT_POLICY, thresholds={"phishing": 0.9})
    warning = page("<title>Suspected phishing site</title>", status=200)
    assert labels(warning)["abuse.phishing"] is True
    assert labels(warning, strict)["abuse.phishing"] is False


def test_a_reported_page_counts_even_without_the_main_page():
    reported = ReportedPages((page(BAKERY), page(PHISH, url="https://shop.test/x/")))
    for found in (labels(page(BAKERY), reported), labels(reported)):
        assert found["abuse.phishing"] and "https://shop.test/x/" in found["abuse.phishing_reasons"][0]


@pytest.mark.parametrize(
    "inputs",
    [(), (ReportedPages((page(BAKERY),)),), (page("<title>Just a moment...</title>"),), (page("No", status=403),)],
)
def test_a_page_that_was_not_seen_is_never_clean(inputs):
    assert results(*inputs)["abuse_phishing"].status == "skipped"


def test_quotes_carry_no_control_characters():
    found = labels(page(f"<!-- saved from url=(0020)https://x.test/\x1b[2J\u202e -->{PHISH}"))
    reasons = " ".join(found["abuse.phishing_reasons"])
    assert "x.test" in reasons and reasons.isprintable()


def test_customers_of_a_shared_suffix_are_not_its_owner_or_each_other():
    policy = replace(DEFAULT_POLICY, brands=(Brand("Wix", ("wix",), ("wixsite.com",)),))
    html = PHISH.replace("next.php", "https://other.wixsite.com/in")
    found = labels(page(html, url="https://one.wixsite.com/"), policy)
    assert found["abuse.phishing"] and "another site, other.wixsite.com" in " ".join(found["abuse.phishing_reasons"])
