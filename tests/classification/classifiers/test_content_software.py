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


def sheets(*urls):
    return "".join(f'<link rel="stylesheet" href="{url}">' for url in urls)


PLUGIN, THEME = "/wp-content/plugins/booking/a.css", "/wp-content/themes/plain/style.css"
BORROWED = {
    "a plug-in's style sheet": sheets(f"https://other.test{PLUGIN}"),
    "a theme's style sheet": sheets("/site.css", f"https://other.test{THEME}"),
    "a whole widget": sheets("/site.css", *(f"//other.test{PLUGIN}?{n}" for n in range(4))),
    "a widget on its maker's CDN": sheets(f"https://cdn.other.test{PLUGIN}"),
    "a shop's script": '<script src="https://other.test/wp-content/plugins/woocommerce/a.js"></script>',
    "a script that loads one": r'<script>load("https:\/\/other.test\/wp-includes\/a.js")</script>',
    "an image": '<img src="https://other.test/sites/all/themes/a/logo.png">',
    "an image at a shop's vendor": '<img src="https://cdn.shopify.com/s/files/1/a.jpg">',
    "a frame": '<iframe src="https://other.test/components/com_map/"></iframe>',
    "links": '<a href="https://other.test/wp-content/a.pdf">A</a><a href="https://other.test/wp-login.php">B</a>',
}
OWN = {
    "a subdomain": sheets("/site.css", f"https://img.shop.test{PLUGIN}"),
    "a CDN named after it": sheets("/site.css", f"https://shop-1a2b.kxcdn.com{PLUGIN}"),
    "a CDN with its name in the path": sheets("/site.css", f"https://i0.wp.com/shop.test{PLUGIN}"),
    "a nameless CDN": sheets(f"https://d1a2b3.cloudfront.net{THEME}"),
    "a host that serves all its files": sheets(*(f"https://other.test{PLUGIN}?{n}" for n in range(3))),
    "its main name": f'<link rel=canonical href="https://main.test/">{sheets(f"https://main.test{PLUGIN}")}',
}


@pytest.mark.parametrize("case", BORROWED)
def test_another_sites_files_are_no_sign(case):
    assert software(BORROWED[case]) == {}


@pytest.mark.parametrize("case", OWN)
def test_its_own_files_are_a_sign_wherever_they_are(case):
    assert software(OWN[case]) == {"cms": "wordpress"}


def test_a_vendors_style_sheet_is_a_sign():
    assert software(sheets("/site.css", "https://cdn.shopify.com/s/files/1/theme.css"))["shop"] == "shopify"


def test_a_neighbour_under_a_shared_suffix_is_another_site():
    html = sheets(f"https://two.github.io{PLUGIN}")
    assert "content.cms" not in labels(page(html, url="https://one.github.io/"))
    assert labels(page(html, url="https://two.github.io/"))["content.cms"] == "wordpress"
