from datetime import timedelta

import pytest
from django.utils import timezone

from abuse import verdicts
from abuse.hunting import pivots, rule_scans, rules, yara_search
from abuse.hunting.conditions import Conditions
from abuse.hunting.page_reading import PageReader
from abuse.hunting.precision import precision_of
from abuse.models import Case, CaseSignal, StandingRule
from abuse.suspicious.reporting import report_text
from classification import profiles
from classification.inputs import Page
from core.models import Alarm
from demo.practice import PracticeDomain
from scans.models import Domain
from scans.probes.web.facts import WebFacts
from schedules.planning import Planner
from tests.abuse.hunting.steps import RUNAWAY, finish, names, rule_that_is_on
from tests.abuse.hunting.test_index import KIT, WALL
from tests.support.sites import BAKERY, LIBRARY, PHISHING, Site, document

CLUB = Conditions(text="reading club")


def labels(domain):
    return profiles.load([domain.pk])[domain.pk].labels.get("abuse.rule_labels")


def plan(domain):
    domain.refresh_from_db()
    return Planner([domain.pk]).plan(domain, timezone.now())


def test_a_rule_labels_and_watches_while_it_matches(scan_site):
    rule = rule_that_is_on(CLUB, label="club", watches=True)
    domain, other = scan_site("a.test", LIBRARY), scan_site("b.test", BAKERY)
    assert (labels(domain), labels(other)) == (["club"], None)
    assert (plan(domain).category.name, plan(other).category.name) == ("Watched by a standing rule", "Others")
    assert plan(domain).due["content"] <= timezone.now() + timedelta(days=1)
    assert not Case.objects.exists()

    scan_site("a.test", WALL)
    assert labels(domain) == ["club"]
    scan_site("a.test", BAKERY)
    assert (labels(domain), plan(domain).category.name) == (None, "Others")
    scan_site("a.test", LIBRARY)
    rules.turn_off(rule, "analyst")
    scan_site("a.test", LIBRARY)
    assert (labels(domain), plan(domain).category.name) == (None, "Others")


def test_lists_filter_by_a_rules_label(scan_site, client_of, api_client_of):
    rule_that_is_on(CLUB, label="club")
    rule_that_is_on(Conditions(registry={"name_contains": "."}), "Any", label="clubs")
    scan_site("a.test", LIBRARY)
    scan_site("b.test", BAKERY)
    client = client_of("researcher")
    listed = client.get("/admin/scans/domain/?label_name=abuse.rule_labels&label_value=club").context["cl"]
    assert [domain.name for domain in listed.result_list] == ["a.test"]
    assert "clubs" in client.get("/admin/scans/domain/values.json?of=abuse.rule_labels").json()["values"]
    items = api_client_of("researcher").get("/api/v1/domains?label=abuse.rule_labels:clubs").json()["items"]
    assert [each["domain"] for each in items] == ["a.test", "b.test"]


def test_a_rule_sees_the_source_of_a_page_that_the_classifiers_get_as_rendered(db):
    rule = rule_that_is_on(Conditions(text="atob(kit)"), label="kit")
    source, rendered = (document("http://a.test/", page) for page in ("<script>atob(kit)</script>", LIBRARY + KIT))
    inputs = {WebFacts: Site().facts("a.test")["web"], Page: Page(rendered)}
    with PageReader() as reader:
        reading = reader.read(inputs, [source], timezone.now())
    assert reading.outcomes[rule.pk].match.excerpt.matched == "atob(kit)"
    assert [each.value for each in reading.entries[0].indicators] == ["kit.example"]


def test_all_conditions_must_hold(scan_site):
    wanted = {"indicators": ("kit.example",), "labels": ("dns.status:ok",), "registry": {"name_contains": "shop"}}
    rule = rule_that_is_on(Conditions(text="reading club", **wanted), opens_case=True)
    unmet = rule_that_is_on(Conditions(text="reading club", labels=("dns.status:nxdomain",)), "Gone", label="gone")
    scan_site("shop.test", LIBRARY + KIT)
    scan_site("shop-no-text.test", BAKERY + KIT)
    scan_site("shop-no-script.test", LIBRARY)
    scan_site("other-name.test", LIBRARY + KIT)
    assert names(rules.matches_of(rule)) == names(Case.objects) == ["shop.test"]
    assert names(rules.matches_of(unmet)) == []


def test_a_page_and_a_favicon_that_comes_later_meet_one_rule(scanner, practice):
    page = f'<link rel="icon" href="/icon.png">{LIBRARY}'
    practice.add(*(PracticeDomain(name, pages={"/": page, "/icon.png": "icon"}) for name in ("a.test", "b.test")))
    icon = scanner.scan("a.test")["a.test"]["labels"]["content.favicon"]
    rule_that_is_on(Conditions(text="reading club", indicators=(icon,)), label="club", opens_case=True)
    assert scanner.scan("b.test")["b.test"]["labels"]["abuse.rule_labels"] == ["club"]
    assert "Reading club" in " ".join(Case.objects.get().pages.exclude(case_url=None).get().reasons)
    assert scanner.scan("b.test", types=["dns"])["b.test"]["labels"]["abuse.rule_labels"] == ["club"]


def test_verdicts_stand_and_give_the_precision(scan_site, admin_client, api_client_of):
    yara = 'rule club { strings: $a = "Reading club" $b = "bakery" condition: any of them }'
    rule = rule_that_is_on(Conditions(yara=yara), opens_case=True, abuse="phishing")
    sites = {"a.test": LIBRARY, "b.test": BAKERY, "c.test": LIBRARY}
    for name, page in sites.items():
        scan_site(name, page)
    verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    verdicts.decide_domains(["b.test"], "dismissed", "analyst")
    for name, page in sites.items():
        scan_site(name, page)
    assert Case.objects.count() == CaseSignal.objects.filter(name=rules.SIGNAL).count() == 3
    assert names(Case.objects.undecided()) == ["c.test"]

    rule.name = "Clubs"
    rules.save(rule, Conditions(yara=yara), "analyst")
    counts = precision_of(rule)
    assert (rule.enabled, counts.confirmed, counts.dismissed, counts.undecided) == (True, 1, 1, 1)
    assert "Standing rule: Clubs" in admin_client.get("/admin/abuse/case/precision/").text
    assert "50% of 2" in admin_client.get("/admin/abuse/standingrule/").text
    api = api_client_of("abuse analyst")
    assert api.get("/api/v1/standing-rules").json()["items"][0]["precision"]["percent"] == 50
    assert len(api.get(f"/api/v1/standing-rules/{rule.pk}/matches").json()["items"]) == 3


def test_a_runaway_rule_is_turned_off_and_the_others_go_on(scan_site, monkeypatch):
    runaway = rule_that_is_on(Conditions(yara=RUNAWAY), "Slow", label="slow")
    rule_that_is_on(Conditions(yara='rule a { strings: $a = "club" condition: $a }'), label="club")
    monkeypatch.setattr(yara_search, "RESERVE", 0.3)
    assert labels(scan_site("a.test", LIBRARY)) == ["club"]
    runaway.refresh_from_db()
    assert not runaway.enabled and "takes too long" in runaway.error
    assert Alarm.objects.get(cleared_at=None).key == runaway.alarm_key
    rules.save(runaway, CLUB, "analyst")
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_a_fault_in_a_rule_loses_nothing_else(scan_site, monkeypatch):
    rule_that_is_on(Conditions(text="paypal"), opens_case=True)
    monkeypatch.setattr(rule_scans, "_raise_signal", lambda *_: 1 / 0)
    scan_site("a.test", PHISHING + KIT)
    assert Case.objects.get().problem == "phishing"
    assert Alarm.objects.get().key == "updating the standing rules"


@pytest.mark.same_on_postgresql
def test_a_rule_is_on_only_with_conditions_that_were_previewed(store_page, client_of):
    store_page("a.test", LIBRARY)
    client, form = client_of("abuse analyst"), {"name": "Clubs", "text": "reading club", "label": "club"}
    assert "Choose what the rule does" in client.post("/admin/abuse/standingrule/add/", form | {"label": ""}).text
    url = client.post("/admin/abuse/standingrule/add/", form).url
    assert "already exists" in client.post("/admin/abuse/standingrule/add/", form).text

    def is_on_after(path, data=None):
        assert client.post(url + path, data, follow=True).status_code == 200
        return StandingRule.objects.get().enabled

    assert not is_on_after("on/")
    finish(StandingRule.objects.get().preview)
    assert "a.test" in client.get(url).text
    assert is_on_after("on/") and is_on_after("edit/", form | {"watches": "on"}) and is_on_after("remove/")
    assert not is_on_after("edit/", form | {"text": "club"}) and not is_on_after("on/")
    client.post(f"{url}remove/")
    assert not StandingRule.objects.exists()


def test_a_rule_on_a_holder_is_hidden_from_those_who_may_not_see_contacts(scan_site, client_of):
    rule = rule_that_is_on(Conditions(registry={"contact": "Holder@a.test"}), "One holder", opens_case=True)
    scan_site("a.test", LIBRARY)
    scan_site("b.test", LIBRARY)
    case = Case.objects.get(domain=Domain.objects.get(name="a.test"))
    assert Case.objects.count() == 1 and "holder@" not in repr(list(case.signals.values())).lower()
    client = client_of("abuse.view_standingrule", "abuse.change_standingrule")
    assert "One holder" not in client.get("/admin/abuse/standingrule/").text
    assert client.get(f"/admin/abuse/standingrule/{rule.pk}/edit/").status_code == 404


def test_a_reported_page_is_indexed_and_meets_a_rule(scanner, practice, add_domains):
    practice.add(PracticeDomain("a.test", pages={"/": BAKERY, "/kit/": LIBRARY + KIT}))
    add_domains("a.test")
    rule = rule_that_is_on(Conditions(text="reading club", indicators=("kit.example",)), opens_case=True)
    report_text("http://a.test/kit/", "analyst", "")
    scanner.approve()
    scanner.tick()
    assert rules.matches_of(rule).get().url == "http://a.test/kit/"
    case = Case.objects.get(signals__name=rules.SIGNAL)
    assert list(map(str, pivots.indicators_of(case))) == ["script_host:kit.example"]  # not the victim's phone number
