import pytest

from classification.inputs import Page
from classification.results import Missing
from scans.probes.dns.facts import Answer, DnsFacts, HostAddresses
from tests.classification.classifiers.sample_pages import BAKERY, labels, page, results
from tests.classification.classifiers.web_facts import HTTP, facts, route
from tests.support.dns_facts import dns_facts

PARKING = dns_facts(ns=("ns1.sedoparking.com", "ns2.sedoparking.com"))
ARTICLE = "".join(f'<p>Chapter {n} tells how the harbour grew. <a href="/{n}">Read it</a></p>' for n in range(120))


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        (BAKERY, "content"),
        (BAKERY.replace("Bakkerij Jansen", "Ons pand is te koop") + "<p>Kom langs.</p>" * 40, "content"),
        ("<title>Home</title><p>Home</p>", "content"),
        ('<title>App</title><div id="app"></div><script src="/app.js"></script>', "content"),
        (f"<title>Coming soon | Harbour news</title><p>This domain is for sale, it said.</p>{ARTICLE}", "content"),
        ("<title>Sign in</title><p>Access denied? Ask the office.</p><input type=password>", "content"),
        ("<h1>shop.test</h1><p>This domain is for sale.</p>", "parked"),
        ("<p>Deze domeinnaam is te koop!</p>", "parked"),
        ("<p>Domena jest na sprzedaz</p>", "parked"),
        ("<p>您访问的域名正在出售中</p>", "parked"),
        ('<script>window.park = "x";</script><div id="target"></div>', "parked"),
        ("<title>Ve výstavbě</title>", "placeholder"),
        ("<p>Hier entsteht eine neue Internetpräsenz.</p>", "placeholder"),
        ('<title>Index of /</title><a href="cgi-bin/">cgi-bin/</a>', "placeholder"),
        ("", "placeholder"),
        ("<title>Not found</title><p>Deze website is opgeschort. Bent u de eigenaar?</p>", "placeholder"),
        ("<p>This page was taken down for violating our terms.</p>", "placeholder"),
        ("<title>Suspected phishing site</title>", "placeholder"),
        (BAKERY + "<p>Onze winkel is maandag gesloten.</p>", "content"),
        (f"<title>Pagina niet gevonden - Haven</title>{ARTICLE}", "error"),
        ("<b>Fatal error</b>: no class in /srv/index.php on line 3", "error"),
        ("<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>", "challenge"),
    ],
)
def test_by_the_page(html, kind):
    assert labels(page(html))["content.type"] == kind


def test_an_error_status_is_an_error_unless_the_page_says_what_else():
    assert labels(page(BAKERY, status=500))["content.type"] == "error"
    assert labels(page("<title>Under maintenance</title>", status=503))["content.type"] == "placeholder"
    assert labels(page("", "cf-mitigated: challenge", status=403))["content.type"] == "challenge"


def test_parking_name_servers_decide_for_a_thin_page_only():
    assert labels(page("<a href=/a>Cheap flights</a>"), PARKING)["content.type"] == "parked"
    assert labels(page(ARTICLE), PARKING)["content.type"] == "content"
    assert labels(page(BAKERY), dns_facts(ns=("ns.notsedoparking.com",)))["content.type"] == "content"


def test_a_parking_network_decides_for_an_empty_page_only():
    assert labels(page("<script src=/x.js></script>", address="185.53.177.9"))["content.type"] == "parked"
    assert labels(page(ARTICLE, address="185.53.177.9"))["content.type"] == "content"
    assert labels(page("<script src=/x.js></script>", address="2001:db8::1"))["content.type"] == "content"


def test_a_hosts_own_servers_mean_a_placeholder():
    empty = "<script src=/x.js></script>"
    assert labels(page(empty, address="37.97.254.27"))["content.type"] == "placeholder"
    assert labels(page(empty), dns_facts(ns=("ns1.emailverification.info",)))["content.type"] == "placeholder"


def test_an_alias_of_a_parking_service_decides_for_that_host_only():
    host = HostAddresses(Answer("ok", ("192.0.2.1",), aliases=("parkingpage.namecheap.com.",)), Answer("nodata"))
    dns = DnsFacts("ok", hosts={"www.shop.test": host})
    assert labels(page(BAKERY, url="http://www.shop.test/"), dns)["content.type"] == "parked"
    assert labels(page(BAKERY), dns)["content.type"] == "content"


def test_a_redirect_to_a_seller_is_enough_without_the_page():
    assert labels(facts(route(HTTP, "https://www.dan.com/buy/a.test", end="deferred")))["content.type"] == "parked"
    assert "content.type" not in labels(facts(route(HTTP, "https://jordan.com/", end="deferred")))


def test_a_scan_without_the_web_keeps_the_type_and_no_site_removes_it():
    assert results(PARKING)["content_type"].status == "skipped"
    assert results(missing={Page: Missing("no site", absent=True)})["content_type"].status == "absent"
