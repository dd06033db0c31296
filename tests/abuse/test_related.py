from itertools import cycle

from abuse import cases, evidence, related, verdicts
from abuse.models import Case
from classification.models import WatchedBrand
from classification.pages.fingerprint import bands, is_near
from demo.practice import PracticeDomain
from scans.models import Domain
from tests.support.sites import BAKERY, FAKE_SHOP, LIBRARY, OTHER_PHISHING, PHISHING, fingerprint_of, variant_of

ICON = b"icon"
ORIGINAL = fingerprint_of(PHISHING)


def shared_bands(fingerprint):
    return len(set(bands(fingerprint)) & set(bands(ORIGINAL)))


def copy_without_band(band):
    def is_such_a_copy(other):
        return bands(other)[band] != bands(ORIGINAL)[band] and shared_bands(other) and is_near(other, ORIGINAL)

    return variant_of(PHISHING, is_such_a_copy)


def names(ids):
    return sorted(Domain.objects.filter(pk__in=ids).values_list("name", flat=True))


def test_copies_come_from_the_whole_zone_and_neighbours_from_the_cases(scan_site):
    scan_site("a.test", icon=ICON)
    # A brand's own site is not flagged, whatever its page looks like.
    WatchedBrand.objects.filter(name="PayPal").update(own_domains="near.test one-band.test moved.test")
    scan_site("near.test", variant_of(PHISHING, lambda other: 0 < shared_bands(other) < 4 and is_near(other, ORIGINAL)))
    scan_site("one-band.test", variant_of(PHISHING, lambda other: shared_bands(other) and not is_near(other, ORIGINAL)))
    scan_site("icon.test", BAKERY, icon=ICON)
    scan_site("neighbour.test", OTHER_PHISHING)
    scan_site("elsewhere.test", FAKE_SHOP, address="192.0.2.9")
    scan_site("moved.test")
    scan_site("moved.test", LIBRARY)
    case = Case.objects.get(domain__name="a.test")
    pivots = related.pivots_of(case, evidence.snapshot_of(case))
    assert {pivot.kind: names(related.find(case, pivot).domain_ids) for pivot in pivots} == {
        "page": ["near.test"],
        "favicon": ["icon.test"],
        "form_target": ["near.test", "one-band.test"],
        "address": ["neighbour.test"],
        "name_server": ["elsewhere.test", "neighbour.test"],
    }


def test_paging_reaches_each_domain_once(scan_site):
    scan_site("a.test", icon=ICON)
    case = Case.objects.get()
    others = [f"shop{number}.test" for number in range(7)]
    copies = [copy_without_band(band) for band in range(4)]
    for name, page in zip(others, cycle(copies)):
        scan_site(name, page, icon=ICON)
    verdicts.decide_domains(others[:1], "dismissed", "analyst")
    for pivot in related.pivots_of(case, evidence.snapshot_of(case)):
        seen, after = [], 0
        while after is not None:
            found = related.find(case, pivot, after=after, undecided=True, limit=2)
            seen += found.domain_ids
            after = found.next_after
        assert (names(seen), len(seen)) == (others[1:], 6), pivot.kind


def test_deciding_together_opens_cases_for_unflagged_copies_and_spares_the_decided(scan_site, admin_client):
    WatchedBrand.objects.filter(name="PayPal").update(own_domains="quiet.test")
    domains = [scan_site("a.test"), scan_site("flagged.test"), scan_site("quiet.test"), scan_site("cleared.test")]
    scan_site("unticked.test")
    verdicts.decide_domains(["cleared.test"], "dismissed", "analyst")
    case = Case.objects.get(domain__name="a.test")
    listing = admin_client.get(f"/admin/abuse/case/{case.pk}/related/", {"kind": "page", "value": ORIGINAL})
    assert "quiet.test" in listing.text and "cleared.test" not in listing.text
    form = {"case": case.pk, "ids": case.pk, "domains": [each.pk for each in domains[1:]]}
    admin_client.post("/admin/abuse/case/decide/", form | {"verdict": "confirmed", "abuse": "fake_shop"})
    assert sorted(Case.objects.values_list("domain__name", "problem", "state", "abuse")) == [
        ("a.test", "phishing", "confirmed", "fake_shop"),
        ("cleared.test", "phishing", "dismissed", ""),
        ("flagged.test", "phishing", "confirmed", "fake_shop"),
        ("quiet.test", "related", "confirmed", "fake_shop"),
        ("unticked.test", "phishing", "open", ""),
    ]
    assert evidence.snapshot_of(Case.objects.get(problem="related")).addresses == ("192.0.2.1",)


def test_the_case_page_counts_the_whole_zone_and_links_to_the_map(scanner, practice, admin_client):
    practice.add(*map(PracticeDomain, ("a.test", "b.test", "c.test")))
    scanner.scan("a.test", "b.test", "c.test")
    like = Case(pk=0)
    (case,) = cases.cases_to_decide([Domain.objects.get(name="a.test").pk], like, "analyst")
    page = admin_client.get(f"/admin/abuse/case/{case.pk}/change/")
    rows = page.context["rows"]
    assert {(row["pivot"].kind, row["amount"]) for row in rows} == {("address", "3"), ("name_server", "3")}
    assert "In the whole zone" in page.text
    assert all("c.test" in admin_client.get(row["url"]).text for row in rows)
