from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from abuse import case_details, notices, preview, verdicts
from abuse.differences import Difference
from abuse.models import Case
from abuse.suspicious.reporting import report_text
from demo.practice import PracticeDomain, showcase_pages
from scans.models import Domain, Zone

URL = "https://florist.test/wp-content/login.php"


def test_a_planted_page_is_followed_from_its_report_until_it_is_gone(scanner, practice, admin_client):
    honest = showcase_pages.small_firm("florist", "bouquets")
    site = PracticeDomain("florist.test", pages={**honest, "/wp-content/login.php": showcase_pages.phishing("PayPal")})
    practice.add(site, PracticeDomain("same-theme.test", pages=honest))
    long_ago = timezone.now() - timedelta(days=2000)
    Domain.objects.create(name=site.name, zone=Zone.objects.create(name="test"), registered_at=long_ago)
    scanner.approve()
    scanner.scan("same-theme.test", types=["dns", "web"])
    report_text(URL, "feed")
    scanner.tick()
    case = Case.objects.get()
    found = case_details.load(case)
    assert (case.url, case.origin, found.pages[0].url, found.related_counts) == (URL, "hacked", URL, [])
    assert "max-width:60em" in preview.render(found.pages[1])  # the main page, with its stored style sheet
    verdicts.decide_domains([site.name], "confirmed", "analyst")
    assert "hxxps[://]florist[.]test/wp-content/login[.]php" in notices.draft(Case.objects.get(pk=case.pk)).body

    assert scanner.scan(site.name, types=["dns", "web"])[site.name]["labels"]["abuse.flagged"] is True

    practice.add(replace(site, pages=honest))
    admin_client.post(f"/admin/abuse/case/{case.pk}/rescan/")
    scanner.tick()
    found = case_details.load(case)
    assert not found.page_skipped and Difference("Reported page", "status 200", "status 404") in found.changes
    assert Case.objects.get().state == "mitigated"
