import pytest
from hypothesis import given
from hypothesis import strategies as st

from classification.classifiers import tls_status
from demo.practice import Misbehaviour, PracticeDomain, Reply, addresses, html, redirect
from scans.probes.web import robots
from tests.scans.probes.web.scanning import assert_orderly, scan, scan_all, urls_asked

DENY = "User-agent: *\nDisallow: /\n"


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        (DENY, "/", False),
        ("\ufeffUser-agent: *\r\nDisallow: /\r\n", "/", False),
        ("User-agent: *\rDisallow: / # all\r", "/", False),
        ("User-agent: *\nAllow: /\n\nUser-agent: ZoneWatch\nDisallow: /", "/", False),
        ("User-agent: zonewatch/1.0\nDisallow: /", "/", False),
        ("User-agent: zone\nDisallow: /", "/", True),
        ("User-agent: zonewatcher\nDisallow: /", "/", True),
        (DENY + "User-agent: zonewatch\nDisallow:", "/", True),
        ("User-agent: zonewatch\nSitemap: /s\nUser-agent: other\nDisallow: /", "/", False),
        (
            "User-agent: zonewatch\nDisallow: /a\nUser-agent: b\nAllow: /\nUser-agent: zonewatch\nDisallow: /b",
            "/b",
            False,
        ),
        ("User-agent: *\nCrawl-delay: 1\n\nUser-agent: other\nDisallow: /", "/", True),
        (DENY + "Allow: /$", "/", True),
        (DENY + "Allow: /$", "/a", False),
        ("User-agent: *\nDisallow: /*.css", "/a/b.css?1", False),
        ("User-agent: *\nDisallow: /café", "/caf%C3%A9", False),
        ("Disallow: /", "/", True),
        (html("Home"), "/", True),
    ],
)
def test_verdicts(text, path, allowed):
    assert robots.allows(robots.our_rules(text.encode()), f"http://a.test{path}") is allowed


@pytest.mark.parametrize(
    ("lines", "delay"),
    [("3", 3), ("0.5", 0.5), ("0", 0), ("9\nCrawl-delay: 2", 9), ("soon", None), ("-1", None), ("inf", None)],
)
def test_crawl_delay(lines, delay):
    text = f"User-agent: other\nCrawl-delay: 99\nUser-agent: *\nCrawl-delay: {lines}"
    assert robots.crawl_delay(robots.our_rules(text.encode())) == delay


def test_half_a_rule_is_dropped():
    assert robots.our_rules(b"User-agent: *\nDisallow: /a\nDisallow: /", truncated=True) == "disallow: /a"


WORDS = [b"User-agent: *\n", b"Allow:", b"Disallow: /", b"Crawl-delay: ", b"\n", b"*", b"$", b"%", b"\x85", b"\x0c"]


@given(st.lists(st.sampled_from(WORDS) | st.binary(max_size=5)).map(b"".join))
def test_any_file_gives_a_verdict_and_binds_nobody_to_another_group(body):
    rules = robots.our_rules(body)
    assert all(line.startswith(("allow: ", "disallow: ", "crawl-delay: ")) for line in rules.splitlines())
    assert robots.allows(rules, "http://a.test/robots.txt")
    assert (robots.crawl_delay(rules) or 0) >= 0


def with_robots(name, reply, **pages):
    pages = {f"/{path}": each for path, each in pages.items()}
    return PracticeDomain(f"{name}.test", www=False, pages={"/": html("Home"), "/robots.txt": reply, **pages})


def test_what_each_reply_for_robots_txt_means(practice, practice_context):
    expected = [
        (with_robots("deny", DENY), "robots_denied"),
        (with_robots("forbidden", Reply(DENY, 403)), "ok"),
        (with_robots("broken", Reply("", 500)), "error"),
        (with_robots("busy", Reply("", 429)), "deferred"),
        (with_robots("reset", Misbehaviour.RESET), "unreachable"),
        (with_robots("endless", Misbehaviour.ENDLESS), "ok"),
        (with_robots("late-rule", "#" * 500_000 + "\n" + DENY), "robots_denied"),
        (with_robots("moved", redirect("/rules"), rules=DENY), "robots_denied"),
        (with_robots("to-home", redirect("/")), "ok"),
        (with_robots("loop", redirect("/robots.txt")), "ok"),
        (with_robots("bad", redirect("gopher://a")), "ok"),
        (with_robots("inward", redirect(f"http://{addresses.FORBIDDEN}/robots.txt")), "ok"),
        (with_robots("to-nowhere", redirect("http://nowhere.test/robots.txt")), "ok"),
        (with_robots("to-dead", redirect(f"http://{addresses.CLOSED}/robots.txt")), "unreachable"),
        (with_robots("to-file", redirect("https://host.test/robots.txt")), "robots_denied"),
        (with_robots("to-path", redirect("https://host.test/open")), "robots_denied"),
        (with_robots("to-denied-path", redirect("https://host.test/closed")), "ok"),
        (with_robots("ping", redirect("http://pong.test/x")), "ok"),
        (with_robots("pong", redirect("http://ping.test/x")), "ok"),
    ]
    practice.add(with_robots("host", DENY + "Allow: /open", open=DENY, closed=DENY), *(each for each, _ in expected))
    results = scan_all(practice_context, [each.name for each, _ in expected], delay=0.001)
    assert {name: each.status for name, each in results.items()} == {each.name: status for each, status in expected}
    assert not [
        url for url in urls_asked(practice) if url.endswith(("/closed", "deny.test/", "broken.test/", "busy.test/"))
    ]
    assert results["to-home.test"].done.pages[0].body == html("Home").encode()
    assert tls_status.classify(results["deny.test"].web).status == "valid"
    assert results["to-dead.test"].web.trail[-1] == f"http://{addresses.CLOSED}/robots.txt"
    practice.requests[:] = [each for each in practice.requests if each.host not in ("ping.test", "pong.test")]
    assert_orderly(practice)


def test_each_origin_has_its_own_rules(practice, practice_context):
    pages = {"/": redirect("https://www.a.test/"), "https://www.a.test/robots.txt": DENY}
    practice.add(PracticeDomain("a.test", pages=pages))
    assert scan(practice_context).status == "robots_denied"
    assert "https://www.a.test/" not in urls_asked(practice)
