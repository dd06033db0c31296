import pytest
from django.core.management import CommandError

from abuse import verdicts
from abuse.models import Case, FormerHolderDetail
from abuse.risk import holders, scoring
from classification.classifiers.abuse_registration_risk import WITHHELD
from classification.models import Profile, RiskScore
from core.models import Alarm
from retention.erasure import erase
from scans.models import Domain
from tests.abuse.risk.registrations import ago, decide, row, shown, table
from tests.support.sites import BAKERY

RISK, SCORE, REASONS = (f"abuse.registration_risk{suffix}" for suffix in ("", "_score", "_reasons"))


def risk_cases():
    return sorted(Case.objects.filter(problem="registration_risk").values_list("domain__name", flat=True))


def test_the_holders_next_name_is_flagged_at_import_and_a_neighbour_at_the_mail_provider_is_not(campaign, register):
    rows = [
        row("next", email="Crook@mail.test", holder_id="C9"),
        row("undated", None, phone="31612345678"),
        row("bakery", email="baker@mail.test"),
    ]
    register(*rows)
    register(*rows)
    assert shown("next")[REASONS] == ["Abuse was confirmed on 7 other names with the same e-mail address."]
    assert shown("next")[RISK] is shown("next")["abuse.flagged"] is shown("undated")[RISK] is True
    assert shown("bakery") == {RISK: False, SCORE: 0.018, REASONS: []}
    assert risk_cases() == ["next.test", "undated.test"]
    assert not Profile.objects.exists()  # nothing counts as scanned


def test_the_first_import_of_a_zone_opens_no_cases_and_scores_only_new_names(register, load):
    catcher = {"email": "catcher@mail.test", "registrar": "Catch", "deleted_at": ago(days=2), "verified": "no"}
    old = [row(f"paypal-login{n}", 400, email="brand@mail.test") for n in range(30)]
    register(*old, *(row(f"garden{n}", 2, **catcher) for n in range(60)))
    load(["plain.test"])
    assert not Case.objects.exists() and RiskScore.objects.count() == 60
    assert shown("paypal-login1")[RISK] is False
    assert shown("garden1")[REASONS] == [
        "It is one of 60 names registered with the same e-mail address within a day of it.",
        "It was registered within a day of the deletion of its previous registration.",
        "Its registrar registered 60 names in the same minute.",
        "The holder is not verified.",
    ]


def test_a_new_name_that_was_only_held_was_not_caught_on_expiry(load):
    rows = [row("held", 0.2), row("other", 0.2)]
    for listed in (rows, rows[1:], rows):
        load(table(listed), zone="test")
    assert shown("held")[REASONS] == []


def test_weaker_reasons_add_up(register):
    register(*(row(f"shop{n}", 50, registrar="Lax") for n in range(20)))
    decide(["shop1", "shop2", "shop3"])
    register(row("bakery", registrar="Lax"), row("paypal-login", registrar="Lax", verified="failed"))
    assert shown("bakery")[REASONS] == ["Abuse was confirmed on 3 of the registrar's 22 names."]
    assert len(shown("paypal-login")[REASONS]) == 3
    assert risk_cases() == ["paypal-login.test"]


@pytest.mark.parametrize(
    ("customers", "details"),
    [
        (8, lambda n: {"holder": "Shield LLC", "email": f"{n}@whoisshield.test", "holder_id": "P1"}),
        (8, lambda n: {"holder": "Privacy Protect LLC", "email": "privacy@registrar.test", "holder_id": "P1"}),
        (40, lambda n: {"holder": "Privacy Protect LLC", "email": "all@shield.test", "holder_id": "P1"}),
        (40, lambda n: {"holder_id": f"H{n}", "email": "domains@reseller.test", "phone": "+4681234567"}),
        (80, lambda n: {"email": "office@agency.test"}),
    ],
    ids=["service's provider", "service's mailbox", "service's name", "many holders", "good standing"],
)
def test_shared_details_do_not_taint_everybody(register, customers, details):
    register(*(row(f"site{n}", 100 + n, **details(n)) for n in range(customers)))
    decide([f"site{n}" for n in range(7)])
    register(row("next", **details(999)))
    assert shown("next")[RISK] is False


def test_posing_as_a_privacy_service_does_not_shed_a_record(campaign, register):
    posing = {"holder": "Privacy Services", "email": "poser@mail.test"}
    register(*(row(f"posed{n}", 50, **posing) for n in range(4)))
    decide(["posed0", "posed1", "posed2"])
    register(
        row("renamed", holder="Privacy Ltd", email="crook@mail.test"),
        row("hidden", holder_id="C1", email="a1@whoisshield.test"),
        row("always", **posing),
    )
    assert risk_cases() == ["always.test", "hidden.test", "renamed.test"]


def test_a_verdict_follows_its_holder_when_the_name_gets_another(register, content_store):
    register(row("sold", 90, holder_id="C1", email="Crook@mail.test"), row("again", 90, email="twice@mail.test"))
    decide(["sold", "again"])
    changed_hands = row("sold", 5, holder_id="B1", email="buyer@mail.test"), row("again", 5, email="twice@mail.test")
    register(*changed_hands)
    register(*changed_hands, row("next", email="crook@mail.test"))
    assert shown("next")[REASONS] == ["Abuse was confirmed on 1 other name with the same e-mail address."]
    assert risk_cases() == ["again.test", "next.test"]
    erase(Domain.objects.get(name="sold.test"), "officer")
    register(row("later", holder_id="C1"))
    assert shown("later")[REASONS] == []
    assert FormerHolderDetail.objects.get().case.domain.name == "again.test"


def test_a_hacked_site_and_a_former_holders_abuse_do_not_count(register):
    register(row("hacked", 900, email="victim@mail.test"), row("sold", 900, holder_id="C1"))
    decide(["hacked"], origin="hacked")
    decide(["sold"])
    register(row("sold", 5, holder_id="B1", email="buyer@mail.test"))
    register(row("a", email="victim@mail.test"), row("b", email="buyer@mail.test"))
    assert shown("a")[REASONS] == shown("b")[REASONS] == []


def test_a_verdict_and_its_reversal_reach_the_holders_other_new_names(register, django_capture_on_commit_callbacks):
    register(row("first", 2, holder_id="C1"), row("second", 2, holder_id="C1"), row("cleared", 2, holder_id="C1"))
    decide(["cleared"], "dismissed")
    with django_capture_on_commit_callbacks(execute=True):
        [case_id] = decide(["first"])
    scoring.score_pending()
    assert (shown("first")[RISK], shown("second")[RISK], risk_cases()) == (False, True, ["second.test"])
    with django_capture_on_commit_callbacks(execute=True):
        verdicts.reverse([case_id], "analyst", "a mistake")
    scoring.score_pending()
    assert shown("second")[RISK] is False


def test_a_name_that_is_decided_while_it_waits_for_a_score_gets_no_late_signal(
    register, django_capture_on_commit_callbacks
):
    register(row("first", holder_id="C1"), row("cleared", holder_id="C1"))
    for name, verdict in (("first", "confirmed"), ("cleared", "dismissed")):
        with django_capture_on_commit_callbacks(execute=True):
            decide([name], verdict)
    scoring.score_pending()
    assert not Case.objects.undecided().exists()


def test_a_scan_keeps_the_score_and_the_case_but_stores_no_restricted_reason(campaign, register, scan_site):
    register(row("next", email="crook@mail.test"))
    domain = scan_site("next.test", BAKERY)
    assert domain.profile.labels[REASONS] == [WITHHELD] and domain.profile.labels["abuse.flagged"]
    assert domain.cases.get().signals.get().name == "registration_risk"
    verdicts.decide([domain.cases.get().pk], "dismissed", "analyst")
    scan_site("next.test", BAKERY)
    scoring.score_again([domain.pk])
    assert domain.cases.get().verdict == "dismissed"


def test_restricted_reasons_need_the_contact_permission(campaign, register, client_of, api_client_of):
    register(row("next", email="crook@mail.test"))
    page = f"/admin/scans/domain/{Domain.objects.get(name='next.test').pk}"
    for group, may_read in (("abuse analyst", True), ("researcher", False)):
        client, api = client_of(group), api_client_of(group)
        replies = client.get(f"{page}/change/"), client.get(f"{page}/record.json"), api.get("/api/v1/records")
        assert [("7 other names" in each.text, WITHHELD in each.text) for each in replies] == [
            (may_read, not may_read)
        ] * 3
    case_page = f"/admin/abuse/case/{Case.objects.get(domain__name='next.test').pk}/change/"
    assert "7 other names" in client_of("abuse analyst").get(case_page).text
    assert "7 other names" not in client_of("abuse.view_case").get(case_page).text


def test_a_fault_in_scoring_loses_neither_the_import_nor_the_score(campaign, load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "assess", None)
        assert load(table([row("next", email="crook@mail.test")])).state == "done"
    assert Alarm.objects.get().cleared_at is None
    scoring.score_pending()
    assert Alarm.objects.get().cleared_at and shown("next")[RISK]


def test_erasure_removes_the_score(register, content_store):
    register(row("new", email="a@mail.test"), row("old", 400, holder_id="H1"))
    for name in ("new", "old"):
        assert shown(name)
        erase(Domain.objects.get(name=f"{name}.test"), "officer")
        with pytest.raises(CommandError, match="no scan"):
            shown(name)


def test_a_detail_with_very_many_names_is_sampled_and_hides_no_other(register, monkeypatch):
    monkeypatch.setattr(holders, "SAMPLE", 5)
    register(row("rare", 99, email="z@mail.test"), *(row(f"n{n:02}", 99, email="a@mail.test") for n in range(30)))
    peers = holders.load_peers("contact", {"a@mail.test", "z@mail.test"})
    assert {key: len(found) for key, found in peers.items()} == {"a@mail.test": 5, "z@mail.test": 1}
