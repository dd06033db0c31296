from abuse.models import Case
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
