from abuse.models import Case
from abuse.suspensions.warnings import against_suspending
from classification.models import RiskScore
from tests.abuse.risk.registrations import row, shown, table
from tests.support.sites import BAKERY


def ranks():
    return dict(Case.objects.values_list("domain__name", "rank"))


def test_a_much_visited_domain_ranks_higher_for_as_long_as_it_is(scan_site, add_domains, queried):
    add_domains("paypal-login.test", "paypal-verify.test")
    queried("paypal-login.test", 50_000)
    scan_site("paypal-login.test", BAKERY)
    scan_site("paypal-verify.test", BAKERY)
    plain = ranks()["paypal-verify.test"]
    assert ranks()["paypal-login.test"] == plain + 10

    queried("paypal-login.test", 40)
    queried("paypal-verify.test", 50_000)
    assert ranks() == {"paypal-login.test": plain, "paypal-verify.test": plain + 10}


def test_a_burst_on_a_new_name_is_a_reason_for_risk(load, queried):
    load(table([row("launch", 2), row("quiet", 2), row("old", 400)]))
    for name, count in (("launch", 6000), ("quiet", 60), ("old", 6000)):
        queried(f"{name}.test", 3, count, 40)
    reasons = "abuse.registration_risk_reasons"
    assert shown("launch")[reasons] == ["It had a burst of 6,000 DNS queries 1 day after its registration."]
    assert shown("launch")["abuse.registration_risk_score"] > shown("quiet")["abuse.registration_risk_score"]
    assert not shown("quiet").get(reasons) and not RiskScore.objects.filter(domain__name="old.test")
    assert not Case.objects.exists()


def test_suspending_a_much_visited_domain_comes_with_a_warning(scan_site, queried):
    scan_site("paypal-login.test", BAKERY)
    queried("paypal-login.test", 900)
    assert "much visited" not in " ".join(against_suspending(Case.objects.get()))
    queried("paypal-login.test", 48_000)
    assert "much visited, with about 48,000 DNS queries a day" in " ".join(against_suspending(Case.objects.get()))
