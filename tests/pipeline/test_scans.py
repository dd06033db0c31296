"""Whole scans of the practice zone."""

import json
from collections import Counter

from abuse.suspicious.reporting import report_text
from classification.models import Profile
from demo.practice import PracticeDomain, PracticeMail, addresses, html
from frontier.models import OptOut
from pipeline.reclassify import reclassify
from scans.models import Capture, Domain, Observation, may_mention
from scans.warc import read_capture
from schedules.models import Job, Run
from schedules.operations import controls


def test_a_web_scan_alone_classifies_its_page_and_keeps_none(scanner, practice):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail()]))
    record = scanner.scan("a.test", types=["web"])["a.test"]
    assert record["labels"]["web.title"] == "Home"
    assert "dns.status" not in record["labels"]
    assert set(Observation.objects.values_list("kind", flat=True)) == {"web", "labels"}
    assert not Capture.objects.exists()
    assert not practice.mail_commands
    assert {query.address for query in practice.queries} == {addresses.RESOLVER}


def test_a_scan_replaces_only_what_it_could_determine(scanner, practice):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail()]))
    first = scanner.scan("a.test")["a.test"]["labels"]
    practice.add(PracticeDomain("a.test", dnssec="signed"))
    second = scanner.scan("a.test", types=["dns"])["a.test"]["labels"]
    assert second["dns.dnssec"] == "secure"
    kept = [name for name in first if name.startswith(("web.", "tls.", "content.", "mail.status", "abuse.flagged"))]
    assert {name: second.get(name) for name in kept} == {name: first[name] for name in kept}
    practice.add(PracticeDomain("a.test", addresses=()))
    assert "web.title" not in scanner.scan("a.test")["a.test"]["labels"]


def test_a_page_is_stored_as_it_was_and_its_title_only_as_content(scanner, practice):
    page = html("A secret marker")
    practice.add(PracticeDomain("a.test", pages={"/": page}, headers=[("X-Note", "caf\xe9")]))
    scanner.scan("a.test")
    document = read_capture(Capture.objects.get(url="http://a.test/"))
    assert (document.body, document.header("x-note")) == (page.encode(), "caf%C3%A9")  # as warcio writes it
    assert not Observation.objects.filter(may_mention("secret")).exists()
    assert "secret" not in json.dumps(Profile.objects.get().labels)


def test_stragglers_roll_into_a_later_batch_and_nothing_is_asked_twice(scanner, practice):
    slow = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3\n", "/": html("Slow")}
    practice.add(PracticeDomain("slow.test", pages=slow, www=False), PracticeDomain("a.test"), PracticeDomain("b.test"))
    found = scanner.scan("slow.test", "a.test", "b.test")
    assert found["slow.test"]["labels"]["web.title"] == "Slow"
    assert max(Counter(request.url for request in practice.requests).values()) == 1


def test_opt_outs_by_network_and_protocol(scanner, practice):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail()]))
    OptOut.objects.create(network=f"{addresses.WEB}/32", asked_by="a hoster", reason="load")
    OptOut.objects.create(domain="a.test", protocol="smtp", asked_by="its holder", reason="alerts")
    labels = scanner.scan("a.test")["a.test"]["labels"]
    assert not practice.requests
    assert not practice.mail_commands
    assert labels["dns.status"] == "ok"
    assert labels.keys().isdisjoint(["web.status", "mail.status"])


def test_a_report_is_scanned_at_once_with_its_url(scanner, practice, ours):
    scanner.approve()
    ours("a.test")
    practice.add(PracticeDomain("a.test"))
    scanner.tick()
    report_text("hxxp://a[.]test/login?id=1", "test")
    scanner.tick()
    assert Run.objects.get(kind=Run.Kind.URGENT).finished == 1
    assert [request.path for request in practice.requests].count("/login?id=1") == 1
    assert {request.headers["user-agent"] for request in practice.requests} == {controls.user_agent()}
    assert "https://registry.test/about/" in controls.user_agent()
    assert not Job.objects.exists()


def test_reclassify_needs_no_network_and_spares_what_it_cannot_judge(scanner, practice):
    practice.add(PracticeDomain("a.test"), PracticeDomain("b.test"))
    right = scanner.scan("a.test") | scanner.scan("b.test", types=["dns", "web"])
    assert reclassify(list(Domain.objects.all())) == (2, 0)
    for profile in Profile.objects.all():
        profile.labels["web.server"] = profile.quotes["web.title"] = "outdated"
        profile.save()
    practice.clear_logs()
    assert reclassify(list(Domain.objects.all())) == (2, 2)
    assert scanner.record("a.test")["labels"] == right["a.test"]["labels"]
    assert scanner.record("b.test")["labels"] == right["b.test"]["labels"] | {"web.title": "outdated"}
    assert not practice.connections


def test_reclassify_does_not_forget_a_bot_wall_whose_page_is_gone(scanner, practice):
    practice.add(PracticeDomain("a.test", pages={"/": html("Just a moment...")}))
    assert scanner.scan("a.test", types=["dns", "web"])["a.test"]["labels"]["web.status"] == "blocked"
    assert reclassify(list(Domain.objects.all())) == (1, 0)
