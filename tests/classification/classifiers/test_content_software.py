import pytest

from tests.classification.classifiers.sample_pages import labels, page


def software(html, *headers):
    found = labels(page(html, *headers))
    return {
        name[8:]: value
        for name, value in found.items()
        if name.startswith(("content.cms", "content.shop", "content.forum"))
    }


@pytest.mark.parametrize(
    ("generator", "expected"),
    [
        ("WordPress 6.4.2", {"cms": "wordpress", "cms_version": "6.4.2"}),
        ("Drupal 10 (https://www.drupal.org)", {"cms": "drupal", "cms_version": "10"}),
        ("Joomla! - Open Source Content Management", {"cms": "joomla"}),
        ("TYPO3 CMS", {"cms": "typo3"}),
        ("Discuz! X3.4", {"cms": "discuz", "cms_version": "3.4", "forum": "discuz", "forum_version": "3.4"}),
        ("Ghostwriter 2.0", {}),
    ],
)
def test_generator_tags(generator, expected):
    assert software(f'<meta name="Generator" content="{generator}">') == expected


def test_a_shop_inside_a_cms_gives_both_with_versions():
    html = """<link rel=stylesheet href="/wp-includes/css/dist/block-library/style.min.css?ver=6.5.1">
    <script src="/wp-content/plugins/woocommerce/assets/js/frontend/cart.min.js?ver=8.7.0"></script>"""
    assert software(html) == {
        "cms": "wordpress",
        "cms_version": "6.5.1",
        "shop": "woocommerce",
        "shop_version": "8.7.0",
    }


def test_footers_cookies_headers_and_scripts():
    assert software("<p>Powered by vBulletin® Version 4.2.5</p>")["forum_version"] == "4.2.5"
    assert software("<p>Hi", "Set-Cookie: PrestaShop-a1=x; path=/")["shop"] == "prestashop"
    assert software("<p>Hi", "X-Generator: Drupal 7 (http://drupal.org)")["cms_version"] == "7"
    assert software("<script>Shopify.theme = {};</script>")["shop"] == "shopify"


def test_talk_of_a_product_or_one_borrowed_image_is_not_use_of_it():
    html = '<p>We build in WordPress and Drupal.</p><img src="https://other.test/wp-content/uploads/a.png">'
    assert software(html) == {}


@pytest.mark.parametrize("name", ["middle-content", "arrow-container row-nav"])
def test_a_mark_inside_a_longer_word_is_no_mark(name):
    assert software(f'<div class="{name}"><p>Welcome') == {}
