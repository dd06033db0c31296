from abuse import verdicts
from abuse.models import Case
from tests.support.sites import BAKERY

SPAM = "<title>Slot gacor hari ini</title><h1>Situs togel</h1><p>Daftar judi slot maxwin terpercaya.</p>"


def test_spam_in_an_established_sites_place_is_a_case_until_the_site_is_back(scan_site):
    scan_site("a.test", BAKERY)
    scan_site("a.test", SPAM)
    verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    scan_site("a.test", SPAM)
    case = Case.objects.get()
    assert (case.problem, case.abuse, case.origin, case.state) == ("compromised", "compromised", "hacked", "confirmed")
    assert case.urls.get().state == "up"
    assert "Slot gacor" in str(list(case.pages.values_list("reasons")))
    scan_site("a.test", BAKERY)
    assert Case.objects.get().urls.get().state == "gone"
