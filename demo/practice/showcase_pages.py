"""The pages of the demo's sites. Each has the marks by which its software and purpose are known in the wild."""

import tomllib
import zlib
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from demo.practice.domains import Resource, html

Pages = dict[str, Resource]

# The generator tag, the folder of the assets, and the body's class.
_ENGINES = {
    "": ("", "/assets", "page"),
    "drupal": ("Drupal 10 (https://www.drupal.org)", "/sites/default/files", "path-frontpage"),
    "ghost": ("Ghost 5.82", "/assets/built", "home-template"),
    "hugo": ("Hugo 0.125.4", "/static", "home"),
    "joomla": ("Joomla! - Open Source Content Management", "/media/templates/site/cassiopeia", "site com_content"),
    "magento": ("", "/static/version1712345678/frontend/Magento/luma/de_DE", "cms-index-index"),
    "phpbb": ("", "/styles/prosilver/theme", "section-index"),
    "prestashop": ("PrestaShop", "/themes/classic/assets", "page-index"),
    "shopify": ("", "/cdn/shop/t/1/assets", "template-index"),
    "typo3": ("TYPO3 CMS", "/typo3temp/assets", "page-1"),
    "woocommerce": ("WordPress 6.4.3", "/wp-content/plugins/woocommerce/assets", "home woocommerce woocommerce-page"),
    "wordpress": ("WordPress 6.5.2", "/wp-content/themes/plain", "home wp-custom-logo"),
}
_ENGINE_MARKUP = {
    "magento": '<script type="text/x-magento-init">{"*": {"Magento_Ui/js/core/app": {}}}</script>',
    "phpbb": '<p id="phpbb">Powered by <a href="https://www.phpbb.com/">phpBB</a>&reg; Forum Software</p>',
    "prestashop": '<script>var prestashop = {"cart": {"products": []}};</script>',
    "shopify": '<script>var Shopify = Shopify || {}; Shopify.shop = "practice.myshopify.com";</script>',
}
_BARGAINS = (
    "Nike Air Max",
    "Adidas Ultraboost",
    "Ray-Ban Aviator",
    "Michael Kors Tote",
    "UGG Classic Boot",
    "Nike Dunk",
)


@dataclass(frozen=True)
class Site:
    name: str  # without the zone
    language: str
    kind: str
    engine: str
    title: str
    text: str
    items: list[str]


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("showcase_sites.toml").read_text(encoding="utf-8"))


def honest_sites() -> list[Site]:
    return [Site(**entry) for entry in _data()["site"]]


def _logo(seed: str) -> str:
    colour = f"#{zlib.crc32(seed.encode()) & 0x9F9F9F:06x}"
    circle = f'<circle cx="20" cy="20" r="18" fill="{colour}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">{circle}</svg>'


def _assets(folder: str, seed: str) -> Pages:
    style = "body{font:16px/1.5 sans-serif;max-width:60em;margin:auto}nav a{margin-right:1em}del{color:#888}"
    return {f"{folder}/style.css": style, f"{folder}/logo.svg": _logo(seed)}


def _asset_links(folder: str) -> str:
    return f'<link rel="stylesheet" href="{folder}/style.css"><link rel="icon" href="{folder}/logo.svg">'


def _item(site: Site, number: int, add_to_cart: str) -> str:
    link = (
        f'<h2><a href="/{"product" if site.kind == "shop" else "page"}/{number}">{escape(site.items[number])}</a></h2>'
    )
    if site.kind == "shop":
        return (
            f'<div class="product" itemscope itemtype="https://schema.org/Product">{link}'
            f'<span class="price">€ {7 + 6 * number},95</span><form action="/cart/add" method="post">'
            f'<button class="add-to-cart">{add_to_cart}</button></form></div>'
        )
    if site.kind == "forum":
        counts = f"Topics: {90 + 41 * number} Posts: {700 + 313 * number}"
        return f'<div class="forum">{link}{counts} <a href="/viewtopic.php?t={number}">Last post</a></div>'
    if site.kind in ("blog", "news"):
        kind = "BlogPosting" if site.kind == "blog" else "NewsArticle"
        day = f"2024-05-{20 - number}"
        return (
            f'<article class="post" itemscope itemtype="https://schema.org/{kind}">{link}'
            f'<time datetime="{day}">{day}</time></article>'
        )
    return f"<section>{link}</section>"


def honest_pages(site: Site) -> Pages:
    home, about, contact, privacy, add_to_cart, cart, terms, phone, rights = _data()["words"][site.language]
    generator, folder, body_class = _ENGINES[site.engine]
    owner = escape(site.title.partition(" | ")[0].partition(":")[0])
    menu = {"/": home, "/about": about, "/contact": contact, "/privacy": privacy}
    menu |= {"/terms": terms, "/cart": cart} if site.kind == "shop" else {}
    head = f'<meta name="description" content="{escape(site.text.partition(". ")[0])}">{_asset_links(folder)}'
    head += f'<meta name="generator" content="{generator}">' if generator else ""
    links = " ".join(f'<a href="{path}">{text}</a>' for path, text in menu.items())
    footer = (
        f'<footer><address>{owner}, {phone} <a href="tel:+441632960{len(site.text):03}">+44 1632 960{len(site.text):03}'
        f'</a>, <a href="mailto:info@{site.name}.test">info@{site.name}.test</a></address>© {owner}. {rights}.</footer>'
    )
    footer += _ENGINE_MARKUP.get(site.engine, "")

    def page(title: str, main: str = "") -> str:
        body = (
            f'<header><img src="{folder}/logo.svg" alt="{owner}"><nav>{links}</nav></header><main>'
            f"<h1>{escape(title)}</h1><p>{escape(site.text)}</p>{main}</main>{footer}"
        )
        return html(title, body, head, site.language).replace("<body>", f'<body class="{body_class}">')

    section = "product" if site.kind == "shop" else "page"
    return {
        **{path: page(text) for path, text in menu.items()},
        **{f"/{section}/{number}": page(item) for number, item in enumerate(site.items)},
        "/": page(site.title, "".join(_item(site, number, add_to_cart) for number in range(len(site.items)))),
        "/robots.txt": "User-agent: *\nDisallow: /cart\n",
        **_assets(folder, site.name),
    }


def small_firm(name: str, trade: str) -> Pages:
    """Makes a plain site, for a domain whose interest lies elsewhere."""
    owner = name.replace("-", " ").title()
    text = (
        f"{owner} is a small company that has offered {trade} to homes and businesses in the area for many years. "
        f"Our team is glad to advise you on {trade}, and our customers get a clear price before any work begins."
    )
    items = ["Our services", trade.capitalize(), "Opening hours"]
    return honest_pages(Site(name, "en", "business", "", f"{owner} | {trade.capitalize()}", text, items))


def parked(domain: str) -> Pages:
    searches = "".join(f'<li><a href="/?q={word}">{word}</a></li>' for word in ("Insurance", "Flights", "Loans"))
    body = (
        f"<h1>{domain}</h1><p>This domain is for sale! Buy this domain, or make an offer today.</p>"
        f"<h2>Related searches</h2><ul>{searches}</ul><p>This domain is parked free of charge by Practice Parking.</p>"
    )
    return {"/": html(f"{domain} is for sale", body)}


def placeholder(title: str, text: str) -> Pages:
    return {"/": html(title, f"<h1>{title}</h1><p>{text}</p>")}


def phishing(brand: str) -> str:
    """Makes a copy of a login page. Its form leads to a name that does not exist."""
    body = (
        f"<h1>{brand}</h1><p>We noticed unusual activity, and your account has been suspended. Sign in within 24 hours "
        f"to verify your account and confirm your identity.</p>"
        '<form action="https://collect.dropzone.test/next.php" method="post">'
        '<input type="email" name="email" placeholder="Email or mobile number">'
        '<input type="password" name="password" placeholder="Password"><button>Log in</button></form>'
        '<a href="#">Forgot your password?</a> <a href="#">Help</a> <a href="#">Privacy</a> <a href="#">Legal</a>'
        f"<p>Copyright © {brand}. All rights reserved.</p>"
    )
    return html(f"Log in to your {brand} account", body, '<meta name="robots" content="noindex,nofollow">')


def fake_shop(domain: str) -> Pages:
    """Makes a fake shop. All use one template, in which only the name differs."""
    products = "".join(
        f'<div class="product"><h2><a href="/product/{number}">{name} {"Women" if number % 2 else "Men"}</a></h2>'
        f'<del class="old-price">€{180 + 17 * number}.00</del> <span class="price">€{41 + 3 * number}.99</span> '
        f'<span class="discount">Save {round(100 - 100 * (42 + 3 * number) / (180 + 17 * number))}% off</span> '
        '<button class="add-to-cart">Add to cart</button></div>'
        for number, name in enumerate(_BARGAINS * 3)
    )
    body = (
        '<nav><a href="/">Home</a> <a href="/cart">Shopping cart</a> <a href="/checkout">Checkout</a></nav>'
        "<h1>Outlet clearance sale: up to 80% off</h1><p>Cheap designer shoes, bags and sunglasses online. Free "
        f"shipping on all orders, today only! Hurry, the stock is limited.</p>{products}"
        f"<footer>We accept Visa and Mastercard. Copyright © {domain}</footer>"
    )
    page = html("Cheap Nike, Adidas and Ray-Ban outlet sale online", body, _asset_links("/includes/templates/outlet"))
    inner = html("Cheap outlet sale: your order", body)
    return {
        "/": page,
        "/cart": inner,
        "/checkout": inner,
        "/product/0": inner,
        **_assets("/includes/templates/outlet", "outlet"),
    }
