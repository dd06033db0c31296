"""A case holds one incident, and a verdict covers what the analyst saw."""

import pytest
from django.utils import timezone

from abuse import case_details, case_urls, cases, digests, follow_ups, handover, notices, verdicts
from abuse.models import Case, Recipient, Registrar, Report
from abuse.suspicious.reporting import report_text
from abuse.suspicious.watching import claim_urls
from scans.models import Domain, Zone
from tests.support.sites import BAKERY, FAKE_SHOP, LIBRARY, OTHER_PHISHING, PHISHING, document

pytestmark = pytest.mark.same_on_postgresql

LOGIN, OTHER, MISSING, HOME = (f"http://a.test/{path}" for path in ("login", "other", "missing", ""))
WALL = "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>"
NOT_FOUND = (404, "<title>Not Found</title>")


@pytest.fixture
def report(scan_site):
    """Reports URLs of a.test, and scans it with these pages at them."""

    def report(pages, source="ann", home=BAKERY):
        Domain.objects.get_or_create(name="a.test", zone=zone, contact="holder@a.test", registrar="Registrar One")
        report_text("\n".join(pages), source)
        scan_site("a.test", home, others={url: page for url, page in pages.items() if url != HOME})
        return Case.objects.current().get()

    zone = Zone.objects.create(name="test")
    return report


def decide(verdict):
    return verdicts.decide_domains(["a.test"], verdict, "analyst")


def shown_form(client, case):
    """Opens the case's page, and gives what its verdict form would post."""
    context = client.get(f"/admin/abuse/case/{case.pk}/change/").context
    ticked = [each.row.pk for each in context["details"].urls if each.is_picked]
    return {"ids": case.pk, "case": case.pk, "seen": context["seen"], "has_ticks": "", "urls": ticked}


def post(client, form, verdict):
    return client.post("/admin/abuse/case/decide/", form | {"verdict": verdict}, follow=True).text


def verdicts_by_url():
    return dict(Case.objects.current().get().urls.values_list("url", "verdict"))


def test_a_report_a_kit_and_a_name_make_one_case_of_one_kind(scan_site):
    url = "http://paypal-login.test/login"
    scan_site("paypal-login.test", BAKERY)
    report_text(url, "ann")
    scan_site("paypal-login.test", BAKERY, others={url: PHISHING})
    [case] = verdicts.decide_domains(["paypal-login.test"], "confirmed", "analyst")
    assert set(Case.objects.get().signals.values_list("name", flat=True)) == {"lookalike", "reported", "phishing"}
    assert (case.abuse, case.source, case.registrar) == ("phishing", "signal", "Registrar One")
    assert [each.url for each in case_urls.urls_up(case)] == [url]


@pytest.mark.parametrize("before", [LIBRARY, NOT_FOUND, ("robots_denied",)], ids=["clean", "404", "forbidden"])
def test_a_kit_at_a_dismissed_url_enters_the_queue(report, before):
    report({LOGIN: before})
    decide("dismissed")
    case = report({LOGIN: PHISHING})
    assert list(Case.objects.undecided()) == [case] and (case.problem, case.url) == ("phishing", LOGIN)
    assert Case.objects.count() == 2


@pytest.mark.parametrize("page", [LIBRARY, PHISHING], ids=["clean", "flagged"])
def test_a_dismissed_page_stays_dismissed_when_others_change(report, page):
    report({LOGIN: page})
    decide("dismissed")
    report({OTHER: BAKERY})
    decide("dismissed")
    report({LOGIN: page}, home=LIBRARY)
    assert not Case.objects.undecided().exists() and not Report.objects.filter(verified_at=None).exists()
    assert Domain.objects.get().reported_at is None


def test_another_source_brings_a_dismissed_page_back_and_raises_an_open_case(report):
    report({LOGIN: LIBRARY})
    decide("dismissed")
    alone = report({LOGIN: LIBRARY}, "bob")
    assert alone.needs_verdict and report({LOGIN: LIBRARY}, "cert").rank > alone.rank


@pytest.mark.parametrize("verdict", ["confirmed", "dismissed"])
def test_what_arrives_while_the_page_is_open_gets_no_verdict(report, admin_client, verdict):
    form = shown_form(admin_client, report({LOGIN: PHISHING}))
    report_text(OTHER, "bob")
    assert "still needs a verdict" in post(admin_client, form, verdict)
    assert verdicts_by_url() == {LOGIN: verdict, OTHER: ""}
    assert list(Report.objects.filter(verified_at=None).values_list("url", flat=True)) == [OTHER]
    domain = Domain.objects.get()
    assert domain.reported_at and OTHER in claim_urls([domain.pk])[domain.pk]
    assert Case.objects.undecided().count() == 1


@pytest.mark.parametrize("change", ["the page", "a report"])
def test_a_url_that_changes_while_the_page_is_open_is_not_dismissed(report, scan_site, admin_client, change):
    form = shown_form(admin_client, report({LOGIN: LIBRARY}))
    if change == "the page":
        scan_site("a.test", BAKERY, others={LOGIN: PHISHING})
    else:
        report_text(LOGIN, "bob")
    assert "got no verdict" in post(admin_client, form, "dismissed")
    assert verdicts_by_url() == {LOGIN: ""} and Case.objects.get().state == "open"


def test_dismissing_a_lookalike_does_not_end_the_watching_of_a_later_report(scan_site, admin_client):
    domain = scan_site("paypal-login.test", BAKERY)
    case = Case.objects.get()
    listed = admin_client.get(f"/admin/abuse/case/decide/?ids={case.pk}").context["listed"]
    report_text("http://paypal-login.test/kit", "ann")
    post(admin_client, {"ids": case.pk, "seen": [each.seen for each in listed]}, "dismissed")
    assert claim_urls([domain.pk]) == {domain.pk: ["http://paypal-login.test/kit"]}
    assert Case.objects.get().state == "open" and Report.objects.get().verified_at is None


def test_the_analyst_chooses_the_urls(report, admin_client):
    case = report({LOGIN: PHISHING, OTHER: LIBRARY})
    form = shown_form(admin_client, case)
    assert "Tick the URLs" in post(admin_client, form | {"urls": []}, "confirmed")
    post(admin_client, form | {"urls": case.urls.get(url=OTHER).pk}, "confirmed")
    assert verdicts_by_url() == {LOGIN: "dismissed", OTHER: "confirmed"}
    assert case.signals.get(name="phishing").verdict == "dismissed"


def test_messages_name_the_confirmed_urls_and_a_second_kit_is_news(report, mail_server):
    registrar = Registrar.objects.create(name="Registrar One", address="abuse@one.test")
    csirt = Recipient.objects.create(name="CSIRT", format="webhook")

    def tell():
        [case] = decide("confirmed")
        texts = [notices.queue(case, "analyst").body, digests.queue(registrar, "analyst").lines.get().what]
        texts.append(handover.queue(case, csirt, "Law", "analyst").what)
        with pytest.raises(notices.NotSendable):
            notices.queue(case, "analyst")
        return [{path for path in ("/login", "/other", "/missing") if path in text} for text in texts]

    case = report({MISSING: NOT_FOUND, HOME: BAKERY, LOGIN: PHISHING})
    assert tell() == [{"/login"}] * 3
    assert verdicts_by_url() == {MISSING: "dismissed", HOME: "dismissed", LOGIN: "confirmed"}
    assert report({OTHER: OTHER_PHISHING, LOGIN: NOT_FOUND}) == case
    assert list(Case.objects.undecided().values_list("state", flat=True)) == ["confirmed"]
    assert tell() == [{"/other"}] * 3


def test_dismissing_a_new_url_leaves_the_case_confirmed(report):
    report({LOGIN: PHISHING})
    decide("confirmed")
    report({OTHER: LIBRARY})
    [case] = decide("dismissed")
    assert (case.state, case.verdict, case.needs_verdict, case.confirmation) == ("confirmed", "confirmed", False, 1)


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (("robots_denied",), "robots.txt keeps us out"),
        ((403, WALL), "a bot wall keeps us out"),
        ((403, "<h1>Forbidden</h1>"), "withheld the page"),
    ],
)
def test_a_case_says_first_that_we_were_kept_out(report, admin_client, found, words):
    case = report({LOGIN: found})
    text = admin_client.get(f"/admin/abuse/case/{case.pk}/change/").text
    assert text.index(words) < text.index('id="urls"')
    assert case_details.load(case).scores[0].then is None and case.score is None


def test_a_signal_is_raised_without_a_scan_and_a_verdict_covers_its_repeats(db, monkeypatch):
    opened = []
    monkeypatch.setattr(follow_ups, "case_opened", lambda case: opened.append(case.problem))
    domain = Domain.objects.create(name="a.test", registered_at=timezone.now())
    case = cases.raise_signal(domain, "hunt_rule", detail="Kits", page=document(LOGIN, FAKE_SHOP), quotes=["“sale”"])
    assert cases.raise_signal(domain, "hunt_rule", detail="Kits", page=document(LOGIN, FAKE_SHOP)) == case
    assert (opened, str(case.signals.get()), case.pages.get().reasons) == (["hunt_rule"], "Hunt rule: Kits", ["“sale”"])
    decide("dismissed")
    assert cases.raise_signal(domain, "hunt_rule", detail="Kits", page=document(LOGIN, FAKE_SHOP)) is None
    assert cases.raise_signal(domain, "hunt_rule", detail="Kits", page=document(LOGIN, PHISHING)).state == "open"
