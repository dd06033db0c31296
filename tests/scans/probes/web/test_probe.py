import gzip
import hashlib
import zlib
from dataclasses import replace

import msgspec
import pytest

from classification.classifiers import tls_status, web_status
from classification.inputs import Page
from classification.results import CouldNotTell
from demo.practice import Misbehaviour, PracticeDomain, Raw, Reply, addresses, html, redirect
from scans.probes.contract import Target
from scans.probes.web import transfer, walk
from scans.probes.web.facts import WebFacts
from scans.probes.web.probe import probe_web
from tests.scans.probes.web.scanning import Scan, assert_orderly, scan, scan_all, urls_asked

HOME = html("Home").encode()


def site(name="a.test", home=HOME, **options):
    return PracticeDomain(name, pages={"/": home, **options.pop("pages", {})}, **options)


def test_a_healthy_site_is_measured_on_four_origins_in_one_call(practice, practice_context):
    practice.add(site(canonical="https://www.a.test", home=html("Secret words")))
    result = scan(practice_context)
    assert len(result.outcomes) == 1
    assert result.web.main_route.urls == ("http://a.test/", "https://www.a.test/")
    assert [route.urls[-1] for route in result.web.routes] == ["https://www.a.test/"] * 4
    assert len(practice.requests) == len(result.web.exchanges) == 8
    assert_orderly(practice)
    assert len(practice.connections) == 4
    assert {request.user_agent for request in practice.requests} == {practice_context.user_agent}
    final = result.web.final
    assert (final.status, final.header("server"), final.address) == (200, "nginx", addresses.WEB)
    assert (final.tls.version, final.tls.verdict, len(final.tls.chain)) == ("TLSv1.3", "valid", 2)
    assert {hashlib.sha256(der).hexdigest() for der in result.done.certificates.values()} == set(final.tls.chain)
    assert [Page(page).title for page in result.done.pages] == ["Secret words"]
    assert (result.documents, list(result.done.facts)) == ([], ["web"])
    stored = msgspec.json.encode(result.web)
    assert b"Secret" not in stored
    assert msgspec.json.decode(stored, type=WebFacts) == result.web


def test_hosts_are_looked_up_when_there_are_no_dns_facts(practice, practice_context):
    practice.add(site(), site("b.test", dns_faults={"@ A": "servfail", "www A": "servfail"}))
    a, b, c = probe_web(practice_context, [Target(f"{name}.test", frozenset({"web"})) for name in "abc"])
    assert (Scan([a]).status, Scan([c]).status) == ("ok", "no_address")
    assert Scan([b]).web.main_route.end == "lookup_failed"


def test_the_main_page_is_the_first_start_that_replies(practice, practice_context):
    practice.add(
        site("secure.test", addresses=[addresses.HTTPS_ONLY]),
        site("only-www.test", addresses=[], records=[f"www A {addresses.WEB}"]),
        site("dead-apex.test", addresses=[addresses.CLOSED], records=[f"www A {addresses.HTTPS_ONLY}"]),
        site("reset.test", pages={"http://reset.test/": Misbehaviour.RESET}),
        site("error.test", pages={"http://error.test/": Reply("no", 500)}),
        site("v6.test", addresses=[addresses.WEB_V6]),
    )
    results = scan_all(practice_context, list(practice.domains))
    assert {name: (each.web.final.url, each.status) for name, each in results.items()} == {
        "secure.test": ("https://secure.test/", "ok"),
        "only-www.test": ("http://www.only-www.test/", "ok"),
        "dead-apex.test": ("https://www.dead-apex.test/", "ok"),
        "reset.test": ("https://reset.test/", "ok"),
        "error.test": ("http://error.test/", "error"),
        "v6.test": ("http://v6.test/", "ok"),
    }
    assert results["error.test"].done.pages[0].status == 500


def test_a_dead_address_is_dialled_once_a_port_and_the_next_is_tried(practice, practice_context):
    practice.add(site(addresses=[addresses.WEB_V6, addresses.CLOSED]))
    result = scan(practice_context)
    assert result.status == "ok"
    assert [(each.url, each.address) for each in result.web.exchanges if not each.connected] == [
        ("http://a.test/robots.txt", addresses.CLOSED),
        ("https://a.test/robots.txt", addresses.CLOSED),
    ]


def test_every_way_to_end(practice, practice_context):
    expected = {
        "closed": (site(addresses=[addresses.CLOSED]), "unreachable"),
        "silent": (site(addresses=[addresses.SILENT], www=False), "unreachable"),
        "hang": (site(home=Misbehaviour.HANG, www=False), "unreachable"),
        "empty": (site(home=Raw(b"")), "unreachable"),
        "nowhere": (site(addresses=[]), "no_address"),
        "inward": (site(addresses=[addresses.FORBIDDEN]), "forbidden"),
        "half-inward": (site(addresses=[addresses.FORBIDDEN, addresses.WEB]), "ok"),
        "ssh": (site(home=Raw(b"SSH-2.0-OpenSSH_9.2\r\n")), "error"),
        "all-ssh": (site(pages={"/robots.txt": Raw(b"SSH-2.0-OpenSSH_9.2\r\n")}), "error"),
        "not-found": (site(home=Reply("gone", 404)), "error"),
        "no-location": (site(home=Reply(status=302)), "error"),
        "loop": (site(home=redirect("/a"), pages={"/a": redirect("/")}), "error"),
        "no-end": (PracticeDomain("x", www=False, pages={"*": lambda r: redirect(r.path + "x")}), "error"),
        "to-file": (site(home=redirect("file:///etc/hostname")), "error"),
        "to-bad-name": (site(home=redirect("https://www..test/")), "error"),
        "to-no-address": (site(home=redirect("http://nowhere.test/")), "error"),
        "to-dead": (site(home=redirect("http://closed.test/")), "unreachable"),
        "to-inward-name": (site(home=redirect("http://inward.test/")), "forbidden"),
        "to-inward": (site(home=redirect(f"http://{addresses.FORBIDDEN}/")), "forbidden"),
        "to-inward-number": (site(home=redirect("http://0x0a090807/")), "forbidden"),
        "to-inward-mapped": (site(home=redirect(f"http://[::ffff:{addresses.FORBIDDEN}]/")), "forbidden"),
        "to-port": (site(home=redirect("http://to-port.test:8080/")), "forbidden"),
        "to-mail-port": (site(home=redirect(f"http://{addresses.SILENT}:25/")), "forbidden"),
    }
    practice.add(*(replace(domain, name=f"{name}.test") for name, (domain, _) in expected.items()))
    results = scan_all(practice_context, list(practice.domains), connector=practice.connector(timeout=1))
    assert {name: results[f"{name}.test"].status for name in expected} == {n: e[1] for n, e in expected.items()}
    refusals = {name.removesuffix(".test"): {r.kind for r in each.web.refusals} for name, each in results.items()}
    assert {name: kinds for name, kinds in refusals.items() if kinds} == {
        name: {"forbidden_port" if "port" in name else "forbidden_address"}
        for name in expected
        if "inward" in name or "port" in name
    }
    for name in ("loop.test", "no-end.test"):
        assert [finding.code for finding in web_status.classify(results[name].web).findings] == ["web.redirect_loop"]
    assert not [each for each in practice.connections if each.address == addresses.FORBIDDEN or each.port == 25]


def test_a_maze_of_hosts_ends(practice, practice_context, monkeypatch):
    monkeypatch.setattr(walk, "MAX_ATTEMPTS", 12)
    onward = {"*": lambda request: redirect(f"http://{len(practice.requests)}.a.test/on")}
    practice.add(PracticeDomain("a.test", records=[f"{n} A {addresses.WEB}" for n in range(20)], pages=onward))
    assert scan(practice_context).status == "deferred"
    assert len(practice.requests) == 12


def test_raw_bytes_in_a_location_are_sent_back_as_they_came(practice, practice_context):
    head = b"HTTP/1.1 302 Found\r\nLocation: HTTP://A.TEST:80/caf\xe9 \xc3\xa9?q=%7e#top\r\n\r\n"
    practice.add(site(home=Raw(head), pages={"*": HOME}))
    assert scan(practice_context).web.final.url == "http://a.test/caf%E9%20%C3%A9?q=%7e"
    assert "/caf%E9%20%C3%A9?q=%7e" in [request.path for request in practice.requests]


def test_the_start_of_an_unending_body_is_kept(practice, practice_context, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_BODY", 100_000)
    bomb = Reply(gzip.compress(html("bomb").encode() + b" " * 5_000_000), headers=[("Content-Encoding", "gzip")])
    homes = {"drip": Misbehaviour.DRIP, "endless": Misbehaviour.ENDLESS, "bomb": bomb}
    practice.add(*(site(f"{n}.test", home, www=False, addresses=[addresses.HTTP_ONLY]) for n, home in homes.items()))
    for name, result in scan_all(practice_context, list(practice.domains), connector=practice.connector(1)).items():
        (page,) = result.done.pages
        assert (result.status, f"{Page(page).title}.test", page.truncated) == ("ok", name, True)
        assert len(page.body) <= 100_000
        assert [finding.code for finding in web_status.classify(result.web).findings] == ["web.truncated"]


def test_huge_and_odd_headers_are_recorded_as_short_clean_text(practice, practice_context):
    fields = b"X-Note: caf\xe9\x00\r\n" + (b"Set-Cookie: a=" + b"b" * 12000 + b"\r\n") * 15
    head = b"HTTP/1.1 200 OK\r\n" + fields + b"Server: late\r\nContent-Encoding: deflate\r\n\r\n"
    practice.add(site(home=Raw(head + zlib.compress(HOME))))
    result = scan(practice_context)
    assert (result.web.final.header("x-note"), result.web.final.header("server")) == ("café\ufffd", "late")
    assert sum(len(value) for _, value in result.web.final.headers) < 20_000
    assert result.done.pages[0].body == HOME
    assert not any("cookie" in request.headers for request in practice.requests)


def test_each_kind_of_certificate_gets_its_verdict_and_stops_nothing(practice, practice_context):
    verdicts = {
        "valid": "valid",
        "expired": "expired",
        "future": "not_yet_valid",
        "self_signed": "self_signed",
        "wrong_name": "wrong_name",
        "no_chain": "untrusted",
        "untrusted": "untrusted",
    }
    names = {kind: f"{kind.replace('_', '-')}.test" for kind in verdicts}
    practice.add(*(site(name, cert=kind, canonical=f"https://{name}") for kind, name in names.items()))
    practice.add(site("no-tls.test", cert=None))
    results = scan_all(practice_context, list(practice.domains))
    assert {kind: tls_status.classify(results[name].web).status for kind, name in names.items()} == verdicts
    assert tls_status.classify(results["no-tls.test"].web).status == "none"
    assert {result.status for result in results.values()} == {"ok"}


class OptOut:
    def __init__(self, *places):
        self.places = places

    def covers(self, protocol, host, address):
        return protocol == "web" and (host.removeprefix("www.") in self.places or address in self.places)


@pytest.mark.parametrize(
    ("address", "options", "end"),
    [
        (addresses.WEB, {"opt_outs": OptOut("a.test")}, "opted_out"),
        (addresses.WEB, {"opt_outs": OptOut(addresses.WEB)}, "opted_out"),
        (addresses.WEB_V6, {"ipv6": False}, "no_route"),
    ],
)
def test_where_we_may_not_or_cannot_go_nobody_is_blamed(practice, practice_context, address, options, end):
    practice.add(site(addresses=[address]))
    result = scan(practice_context, connector=practice.connector(**options))
    assert (result.web.main_route.end, practice.requests) == (end, [])
    for classify in (web_status.classify, tls_status.classify):
        with pytest.raises(CouldNotTell):
            classify(result.web)


def test_an_opt_out_also_holds_for_a_redirect_target(practice, practice_context):
    practice.add(site(home=redirect("https://b.test/")), site("b.test"))
    result = scan(practice_context, connector=practice.connector(opt_outs=OptOut("b.test")))
    assert (result.web.main_route.end, result.web.main_route.urls[-1]) == ("opted_out", "https://b.test/")
    assert not [url for url in urls_asked(practice) if "b.test" in url]


def test_proxy_settings_are_ignored(practice, practice_context, monkeypatch):
    host, port = practice.address_map[addresses.SILENT, 80]
    for name in ("http_proxy", "https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{host}:{port}")
    practice.add(site())
    assert scan(practice_context).status == "ok"
    assert addresses.SILENT not in {connection.address for connection in practice.connections}


def test_reported_pages_are_fetched_as_politely(practice, practice_context):
    pages = {"/login": html("Login"), "/old": redirect("/login"), "/robots.txt": "User-agent: *\nDisallow: /private"}
    practice.add(site(pages=pages, records=[f"shop A {addresses.WEB}"]))
    urls = ["HTTPS://Shop.a.test/old#x", "http://a.test/private", "ftp://a.test/", "http://a.test"]
    result = scan(practice_context, urls=urls)
    assert [route.end for route in result.web.reported] == ["reply", "robots_denied", "bad_redirect", "reply"]
    assert [page.url for page in result.done.pages] == ["http://a.test/", "https://shop.a.test/login"]
    assert_orderly(practice)
