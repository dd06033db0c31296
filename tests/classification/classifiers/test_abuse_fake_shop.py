import pytest

from tests.classification.classifiers.sample_pages import BAKERY, labels, page, results, subject

CONTACT = "<p>Bel 020-1234567. KvK 12345678.</p>"


def shop(offer="<del>€ 189,95</del> <b>€ 59,00</b>", footer="", name="shop.test"):
    items = "".join(f"<li><a href=/p{n}>Running shoe for men</a> {offer}</li>" for n in range(12))
    return page(f"<title>{name}</title><a href=/cart>Shopping cart</a><ul>{items}</ul>{footer}", url=f"https://{name}/")


def test_all_four_signs_are_named():
    found = labels(shop(name="tandartsdevries.test"), subject("tandartsdevries.test", age=20, gap=41))
    reasons = " ".join(found["abuse.fake_shop_reasons"])
    assert found["abuse.fake_shop"] is True
    assert all(each in reasons for each in ("12 of 12", "69%", "41 days", "no telephone", '"tandartsdevries"'))


@pytest.mark.parametrize("offer", ["$1,299.00 $399.00", "1 299 Kč 399 Kč", "189,95 € 59,00 €", "£90 now £30"])
def test_prices_in_many_forms(offer):
    assert labels(shop(offer))["abuse.fake_shop"] is True


@pytest.mark.parametrize(
    "honest", [shop(footer=CONTACT), shop("€ 59,00"), shop("€ 65,00 € 59,00"), shop("€ 20 - € 90"), page(BAKERY)]
)
def test_one_sign_is_not_enough(honest):
    assert labels(honest, subject())["abuse.fake_shop"] is False


def test_a_free_mail_address_is_no_contact_detail():
    assert labels(shop(footer="<p>sales88@gmail.com</p>"))["abuse.fake_shop"] is True
    assert labels(shop(footer='<a href="mailto:info@shop.test">Mail</a>'))["abuse.fake_shop"] is False


def test_a_name_that_fits_the_goods_or_returned_long_after_is_no_sign():
    found = labels(shop(name="runningworld.test"), subject("runningworld.test", age=20, gap=900))
    assert len(found["abuse.fake_shop_reasons"]) == 2


def test_without_the_page_it_is_not_scanned():
    assert results(subject(age=20, gap=1))["abuse_fake_shop"].status == "skipped"
