from dataclasses import replace

import pytest

from tests.classification.classifiers.sample_pages import BAKERY, labels, page, rescan
from tests.classification.classifiers.web_facts import HTTP, HTTPS, facts, reply, route, session

HEADERS = ("Server: edge", "X-Content-Type-Options: nosniff", "Strict-Transport-Security: max-age=60")
OF_THE_SITE = {
    *("web.title", "web.server", "web.nosniff", "web.hsts", "content.cms", "content.language", "content.fingerprint"),
    *("abuse.phishing", "abuse.fake_shop", "abuse.flagged"),
}


def answered(status, html, *headers):
    web = facts(route(HTTP, HTTPS), reply(HTTPS, *headers, *HEADERS, status=status, tls=session()))
    return web, page(html, *headers, *HEADERS, status=status)


WALLS = {
    "in German": (200, "<title>Moment</title><h1>Ihr Browser wird überprüft, bevor Sie zugreifen</h1>"),
    "Cloudflare's header": (403, "<title>Hm</title>", "CF-Mitigated: challenge"),
    "Cloudflare's challenge": (503, "<title>Just a moment...</title><script>window._cf_chl_opt={}</script>"),
    "Cloudflare's block": (403, "<title>Attention Required! | Cloudflare</title><h1>Sorry, you have been blocked"),
    "Cloudflare's rate limit": (429, "error code: 1015"),
    "AWS WAF's header": (202, "", "x-amzn-waf-action: challenge"),
    "AWS WAF's challenge": (202, "<script>window.gokuProps = {}</script><div id=challenge-container></div>"),
    "AWS WAF's block": (403, "<h2>The request could not be satisfied.</h2>Request blocked."),
    "Akamai's header": (403, "<title>Access Denied</title>", "Server: AkamaiGHost"),
    "Akamai's page": (403, "<title>Access Denied</title>Reference&#32;&#35;18&#46;1a2b&#46;1700000000&#46;3c4d"),
    "Imperva's script": (200, '<script src="/_Incapsula_Resource?SWJIYLWA=5074a744"></script><body></body>'),
    "Imperva's frame": (200, '<iframe src="/_Incapsula_Resource?CWUDNSAI=9">Request unsuccessful.</iframe>'),
    "Sucuri's challenge": (200, "<title>You are being redirected...</title><script>var sucuri_cloudproxy_js</script>"),
    "Sucuri's block": (403, "<title>Sucuri WebSite Firewall - Access Denied</title>"),
    "DataDome": (403, '<p>One second</p><script src="https://ct.captcha-delivery.com/c.js"></script>'),
    "Vercel": (429, "<title>Vercel Security Checkpoint</title>"),
    "SiteGround": (202, '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">'),
    "Anubis": (200, '<title>Oh</title><script id="anubis_challenge" type="application/json">{}</script>'),
    "DDoS-Guard": (403, "<title>DDoS-Guard</title>"),
    "F5": (200, "The requested URL was rejected. Please consult with your administrator."),
}
CONTACT = "<title>Contact</title><form>E-mail <input name=email> Verify you are human <input name=captcha></form>"
SITES = {
    "behind Cloudflare": (200, BAKERY + '<script src="/cdn-cgi/challenge-platform/h/b/scripts/a.js"></script>'),
    "behind Imperva": (200, BAKERY + '<script src="/_Incapsula_Resource?SWJIYLWA=719d34"></script>'),
    "behind DataDome": (200, BAKERY, "X-DataDome: protected"),
    "behind Akamai": (200, BAKERY, "Server: AkamaiGHost"),
    "behind Sucuri": (404, "<title>Not found</title>", "X-Sucuri-ID: 11005"),
    "a credit": (200, BAKERY + "<p>DDoS protection by Cloudflare</p>"),
    "a captcha in a form": (200, CONTACT),
    "a name like a wall's title": (200, "<title>Un instant pour soi</title><p>Institut de beauté</p>"),
    "a plain refusal": (403, "<title>403 Forbidden</title><hr>nginx", "Server: cloudflare"),
    "maintenance": (503, "<title>Under maintenance</title>"),
}


@pytest.mark.parametrize("name", WALLS)
def test_a_wall_is_blocked_and_says_nothing_of_the_site(name):
    found = labels(*answered(*WALLS[name]))
    assert (found["web.status"], found["content.type"]) == ("blocked", "challenge")
    assert not OF_THE_SITE & found.keys()


@pytest.mark.parametrize("name", SITES)
def test_a_site_behind_such_a_service_is_no_wall(name):
    found = labels(*answered(*SITES[name]))
    assert found["web.status"] == ("ok" if SITES[name][0] == 200 else "error")
    assert found["content.type"] != "challenge" and found["web.nosniff"] is True


def test_what_an_earlier_scan_saw_of_the_site_stays():
    before = labels(*answered(200, f'<meta name="generator" content="Hugo">{BAKERY}', "Server: nginx"))
    after = rescan(before, *answered(*WALLS["Cloudflare's header"]))
    kept = OF_THE_SITE - {"abuse.flagged"}
    assert {name: after[name] for name in kept} == {name: before[name] for name in kept}


@pytest.mark.parametrize(("status", "end", "plain"), [(429, "deferred", "deferred"), (503, "robots_error", "error")])
def test_a_wall_in_front_of_robots_txt(status, end, plain):
    def stopped(*headers):
        url = f"{HTTP}robots.txt"
        web = facts(route(HTTP, end=end), reply(url, *headers, status=status))
        return labels(replace(web, robots={HTTP[:-1]: route(url)}))

    found = stopped("x-vercel-mitigated: challenge")
    assert (found["web.status"], found["content.type"]) == ("blocked", "challenge")
    assert stopped() == {"web.status": plain}
