"""The desk through its commands, against sites of the practice zone that change between the steps."""

import io
import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from abuse.models import Evidence
from demo.practice import PracticeDomain
from demo.practice.domains import Misbehaviour, Reply, html, redirect
from scans.models import Baseline, Domain, Observation
from schedules.operations import controls
from tests.abuse.test_cases import crawl
from tests.support.sites import BAKERY, LIBRARY, OTHER_PHISHING, PHISHING

pytestmark = [pytest.mark.full, pytest.mark.same_on_postgresql]

LOGIN = "http://a.test/login"
SUSPENDED = html("Account Suspended", "<h1>This Account has been suspended.</h1><p>Contact your hosting provider.</p>")
GESPERRT = html("Domain gesperrt", "<p>Diese Webseite wurde vorübergehend gesperrt.</p>", language="de")


def run(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


class Desk:
    """One site, a.test, and the commands."""

    def __init__(self, scanner, practice, clock, folder):
        self.scanner, self.practice, self.clock, self.folder = scanner, practice, clock, folder

    def serve(self, pages):
        self.practice.add(PracticeDomain("a.test", records=["pay CNAME a.test."], pages={"/": BAKERY} | pages))

    def import_zone(self, *names):
        path = self.folder / "zone.txt"
        path.write_text("\n".join(names))
        run("import", path, "--zone", "test")

    def tick(self, minutes=61):
        self.clock.move_to(timezone.now() + timedelta(minutes=minutes))
        self.scanner.tick()

    def scan(self):
        self.scanner.scan("a.test", types=["dns", "web", "content"])

    def report(self, *urls):
        run("report", *urls)
        self.tick(0)

    def cases(self):
        return [json.loads(line) for line in run("cases", "--domain", "a.test").splitlines()]

    def states(self):
        return [(case["state"], case["verdict"]) for case in self.cases()]

    def decide(self, verdict):
        return json.loads(run("cases", verdict, self.cases()[-1]["id"]))

    @property
    def is_flagged(self):
        return json.loads(run("show", "a.test", "--json"))["labels"].get("abuse.flagged")


@pytest.fixture
def desk(scanner, practice, time_machine, tmp_path):
    desk = Desk(scanner, practice, time_machine, tmp_path)
    desk.serve({})
    desk.import_zone("a.test")
    scanner.approve()
    for unneeded in ("smtp", "render"):
        controls.pause(unneeded, "test")
    return desk


CONFIRMED = [("confirmed", "confirmed")]
MITIGATED = [("closed", "confirmed")]
DISMISSED = [("closed", "dismissed")]
REMOVALS = {
    "410": {"/login": Reply("Gone", 410)},
    "home": {"/login": redirect("/")},
    "suspended": {"/login": redirect("/cgi-sys/suspendedpage.cgi"), "/cgi-sys/suspendedpage.cgi": SUSPENDED},
    "gesperrt 403": {"/login": Reply(GESPERRT, 403)},
    "emptied": {"/login": ""},
}


@pytest.mark.parametrize("kit", [PHISHING, LIBRARY], ids=["flagged", "missed by the signals"])
def test_each_way_of_removing_a_kit_closes_its_case_and_putting_it_back_reopens_it(desk, kit):
    desk.serve({"/login": kit})
    desk.report(LOGIN)
    desk.decide("confirm")
    found = {}
    for name, pages in REMOVALS.items():
        desk.serve(pages)
        desk.scan()
        gone = desk.states(), desk.is_flagged
        desk.serve({"/login": kit})
        desk.scan()
        found[name] = gone[0], bool(gone[1]), desk.states(), desk.is_flagged
    assert found == dict.fromkeys(REMOVALS, (MITIGATED, False, CONFIRMED, True))


def test_kits_on_several_hosts_are_one_case_that_lasts_until_the_last_is_gone(desk):
    urls = ["https://www.a.test/login", "http://pay.a.test/", *(f"http://a.test/kit{n}?id=1" for n in range(5))]
    desk.serve(dict.fromkeys(urls, PHISHING))
    desk.report(*urls, "http://a.test/nothing", "a.test")
    [case] = desk.cases()
    assert set(urls) < set(case["urls"])
    assert not desk.decide("confirm")["needs_verdict"]
    for left in (urls[1], urls[-1]):
        desk.serve({left: PHISHING})
        desk.tick()
        assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)
    desk.serve({})
    desk.tick()
    assert (desk.states(), desk.is_flagged) == (MITIGATED, False)


@pytest.mark.parametrize("url", ["www.a.test", "https://a.test/"])
def test_a_kit_on_the_home_page_is_one_case_however_it_is_reported(desk, url):
    desk.serve({"/": PHISHING})
    desk.scan()
    desk.decide("confirm")
    desk.report(url)
    assert desk.states() == CONFIRMED
    desk.serve({})
    desk.tick()
    assert (desk.states(), desk.is_flagged) == (MITIGATED, False)


@pytest.mark.parametrize("url", ["https://www.a.test/login", "http://pay.a.test/login?a=1"])
def test_a_dismissal_holds_for_its_own_page_only(desk, url):
    desk.serve({"/login": LIBRARY})
    desk.report(url)
    desk.decide("dismiss")
    desk.serve({"/": html("New", "<p>All new since our move to the harbour.</p>"), "/login": LIBRARY})
    desk.report(url)
    desk.scan()
    assert desk.states() == DISMISSED
    desk.serve({"/login": PHISHING})
    desk.report(url)
    assert desk.states() == [*DISMISSED, ("open", None)]
    assert desk.cases()[-1]["urls"] == [url]


def test_a_dismissed_flagged_page_stays_dismissed_until_another_kit_takes_its_place(desk):
    desk.serve({"/login": PHISHING})
    desk.report(LOGIN)
    desk.decide("dismiss")
    desk.scan()
    desk.report(LOGIN)
    assert desk.states() == DISMISSED
    desk.serve({"/login": OTHER_PHISHING})
    desk.report(LOGIN)
    assert desk.states() == [*DISMISSED, ("open", None)]


def test_a_name_that_leaves_the_zone_and_returns_keeps_its_case(desk):
    desk.serve({"/login": PHISHING})
    desk.report(LOGIN)
    desk.decide("confirm")
    desk.practice.remove("a.test")
    desk.scan()
    assert desk.states() == MITIGATED and not desk.is_flagged
    desk.import_zone("b.test")
    desk.tick()
    desk.serve({"/login": PHISHING})
    desk.import_zone("a.test")
    desk.tick(0)
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)
    desk.import_zone("b.test")
    assert desk.states() == MITIGATED
    desk.import_zone("a.test")
    desk.tick(0)
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)


def test_confirming_one_kit_does_not_dismiss_a_page_that_gave_no_reply(desk):
    desk.serve({"/login": PHISHING, "/pay": Misbehaviour.RESET})
    desk.report(LOGIN, "http://a.test/pay")
    assert desk.decide("confirm")["needs_verdict"]
    desk.serve({"/pay": OTHER_PHISHING})
    desk.scan()
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)


def test_a_kit_that_moves_behind_a_redirect_is_still_up(desk):
    desk.serve({"/login": PHISHING})
    desk.report(LOGIN)
    desk.decide("confirm")
    desk.serve({"/login": redirect("https://pay.a.test/new"), "/new": OTHER_PHISHING})
    desk.tick()
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)
    desk.serve({"/login": PHISHING, "/robots.txt": "User-agent: *\nDisallow: /"})
    desk.scan()
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)


def test_checking_a_crawled_page_leaves_its_path_out_of_what_outlives_content(desk):
    desk.serve({"/deep/kit": redirect("/deep/next"), "/deep/next": PHISHING})
    crawl(Domain.objects.get(), "http://a.test/deep/kit", PHISHING)
    desk.decide("confirm")
    desk.tick()
    assert (desk.states(), desk.is_flagged) == (CONFIRMED, True)
    desk.serve({})
    desk.scan()
    assert desk.states() == MITIGATED
    lasting = [
        *Observation.objects.exclude(data_class="content").values_list("data", flat=True),
        *Baseline.objects.exclude(data_class="content").values_list("text", flat=True),
    ]
    kept = " ".join([*lasting, *Evidence.objects.values_list("snapshot", flat=True)])
    assert "http://a.test/…" in kept and "deep" not in kept
