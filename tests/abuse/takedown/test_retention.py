from datetime import timedelta

from abuse import notices
from abuse.models import Alert, AlertChannel, Disclosure, Hoster, PlaybookRun, RegistryRequest
from abuse.parties import addressees, hosters
from abuse.suspensions import approvals
from retention.purge import purge
from scans.models import Domain
from tests.abuse.test_cases import crawl
from tests.support.sites import PHISHING


def test_what_follows_a_verdict_expires(parties, confirm, clock, content_store):
    def left_after(days):
        clock.shift(timedelta(days=days))
        assert purge("test").error == ""
        kept = [model for model in (Alert, Hoster, Disclosure, PlaybookRun, RegistryRequest) if model.objects.exists()]
        return kept, Disclosure.objects.filter(what__contains="deep").exists()

    AlertChannel.objects.create(name="Desk", address="desk@registry.test")
    crawl(Domain.objects.get(), "http://a.test/deep.php", PHISHING)
    case = confirm()
    hosters.look_up([case])
    notices.queue(case, "analyst", addressees.find(case, "hoster")[0])
    approvals.propose(case, "suspend", "Why not.", "first")
    assert left_after(1) == ([Alert, Hoster, Disclosure, PlaybookRun, RegistryRequest], True)
    assert left_after(31) == ([Disclosure, PlaybookRun, RegistryRequest], False)
    assert left_after(365) == ([], False)
