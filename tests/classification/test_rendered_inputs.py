"""What the classifiers make of a page that was rendered, and of a later scan that renders nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from classification import profiles
from classification.rendered_inputs import NOTES
from classification.runner import Runner
from classification.scan_inputs import PAGES, group_members, scan_inputs
from classification.signals import DEFAULT_POLICY, AbusePolicy
from demo.practice import html, showcase_pages
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.render.facts import Frame, RenderFacts, Rendering, Unfetched
from scans.probes.web.facts import Exchange, Route, WebFacts

HOME = "https://shop.test/"
AT = datetime(2025, 3, 1, tzinfo=UTC)
SHELL = html("", '<div id="app"></div><script src="/app.js"></script>')
BAKERY = html("Bakery", "<p>We bake our bread every morning, and sell it in the shop until the evening.</p>" * 12)
PHISH = showcase_pages.phishing("PayPal")


def document(body, status=200):
    return Document(HOME, status, (("Content-Type", "text/html; charset=utf-8"),), body.encode())


def judge(source, *rendered, earlier=None, days=0, status=200, end="rendered", **details):
    facts = {"web": WebFacts((Route((HOME,), "reply"),), exchanges=(Exchange(HOME, "192.0.2.1", 0, status),))}
    if rendered or end != "rendered":
        facts["render"] = RenderFacts((Rendering(HOME, end, final_url=HOME, **details),))
    at = AT + timedelta(days=days)
    documents = {HOME: [document(each) for each in rendered]}
    pages = [document(source, status)]
    inputs = scan_inputs(Domain(name="shop.test"), at, facts, {}, pages, rendered=documents, earlier=earlier)
    results = Runner().run(inputs | {AbusePolicy: DEFAULT_POLICY}, group_members(PAGES))
    return profiles.merge(earlier, results, at, ())


def test_a_shell_is_judged_as_it_was_rendered():
    assert "abuse.flagged" not in judge(SHELL).labels
    labels = judge(SHELL, BAKERY).labels
    assert (labels["web.title"], labels["content.language"], labels["abuse.flagged"]) == ("Bakery", "en", False)
    assert (labels["content.read_from"], labels["content.needs_browser"]) == ("rendered", True)


@pytest.mark.parametrize(
    ("source", "rendered", "note"),
    [
        (BAKERY, [PHISH], "rendered"),
        (BAKERY, [BAKERY, PHISH], "frame"),
        (PHISH, [BAKERY], None),
        (PHISH, [PHISH], None),
    ],
    ids=["rendered", "frame", "source", "both"],
)
def test_a_signal_fires_on_any_view_and_says_which(source, rendered, note):
    labels = judge(source, *rendered, frames=(Frame(HOME, 0.2),) * (len(rendered) - 1)).labels
    assert (labels["abuse.phishing"], labels["abuse.flagged"], labels["content.read_from"]) == (True, True, "source")
    assert [view for view, text in NOTES.items() if text in labels["abuse.phishing_reasons"]] == (
        [note] if note else []
    )


def test_a_widget_from_another_site_is_not_held_against_the_page():
    assert judge(BAKERY, BAKERY, PHISH, frames=(Frame("https://pay.test/", 0.1),)).labels["abuse.phishing"] is False


@pytest.mark.parametrize(
    "scan",
    [
        lambda: judge(BAKERY, end="timeout"),
        lambda: judge(SHELL, BAKERY, unfetched=(Unfetched(f"{HOME}b.js", "robots denied"),)),
        lambda: judge(BAKERY, BAKERY, redirects=(HOME, "https://elsewhere.test/")),
        lambda: judge(SHELL, "<html></html>"),
    ],
    ids=["stopped", "lacks a script", "sent out of reach", "stays blank"],
)
def test_what_the_browser_did_not_see_is_not_called_clean(scan):
    assert not {"abuse.phishing", "abuse.flagged"} & scan().labels.keys()


def test_a_rendering_stands_until_the_next_is_due():
    first = judge(SHELL, BAKERY)
    assert judge(SHELL, earlier=first, days=7).labels["web.title"] == "Bakery"
    assert judge(SHELL, earlier=first, days=40).labels["content.read_from"] == "source"
    assert judge(PHISH, earlier=first, days=7).labels["abuse.phishing"] is True


def test_only_a_browser_or_a_takedown_clears_what_only_a_browser_showed():
    first = judge(BAKERY, PHISH)
    assert judge(BAKERY, earlier=first, days=1).labels["abuse.phishing"] is True
    assert judge(BAKERY, BAKERY, earlier=first, days=1).labels["abuse.phishing"] is False
    assert judge(html("Not Found"), status=404, earlier=first, days=1).labels["abuse.phishing"] is False


def test_a_rendering_that_lacked_a_script_clears_nothing():
    first = judge(BAKERY, PHISH)
    later = judge(BAKERY, BAKERY, earlier=first, days=1, unfetched=(Unfetched(f"{HOME}kit.js", "status 503"),))
    assert later.labels["abuse.phishing"] is True


def test_a_placeholder_clears_what_a_browser_showed_only_once_its_script_has_gone():
    notice = "<h1>Under construction</h1><p>This website is under construction. Please come back in a few weeks.</p>"
    plain, scripted = (html("Coming soon", notice + script) for script in ("", '<script src="/kit.js"></script>'))
    first = judge(scripted, PHISH)
    assert judge(scripted, earlier=first, days=1).labels["abuse.phishing"] is True
    assert judge(plain, earlier=first, days=1).labels["abuse.phishing"] is False


@pytest.mark.parametrize(
    ("script", "is_cause"),
    [
        ("if (!document.cookie) window.location.href = 'https://elsewhere.test/?a=' + 1", True),
        ("setTimeout(function () { location.replace('//elsewhere.test/') }, 900)", True),
        ("function go() { top.location = atob('aHR0cHM6Ly9hLnRlc3Qv') } go()", True),
        ("if (screen.width < 600) location.href = 'https://m.shop.test/'", False),
        ("button.onclick = () => { location.href = 'https://elsewhere.test/' }", False),
        ("function book() { location.href = 'https://elsewhere.test/' }", False),
        ("if (location.href == 'https://elsewhere.test/') count()", False),
    ],
)
def test_a_small_script_that_may_leave_the_site_needs_a_browser(script, is_cause):
    source = f"{BAKERY}<script>{script}</script>"
    labels = judge(source).labels
    assert (labels["content.needs_browser"], "abuse.flagged" not in labels) == (is_cause, is_cause)
    assert labels["web.title"] == "Bakery"
    assert judge(source, source).labels["abuse.flagged"] is False
