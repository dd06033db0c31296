from abuse import cases, evidence, related, verdicts
from abuse.models import Case
from demo.practice import PracticeDomain
from scans.models import Domain
from tests.fixtures.desk import fingerprint_of

ICON = {"content.favicon": fingerprint_of("icon")}


def names(ids):
    return sorted(Domain.objects.filter(pk__in=ids).values_list("name", flat=True))


def test_copies_come_from_the_whole_zone_and_neighbours_from_the_cases(judge):
    judge("a.test", labels=ICON)
    judge("near.test", None, labels={"content.fingerprint": "0000" + fingerprint_of("one")[4:]})
    judge("one-band.test", None, labels={"content.fingerprint": fingerprint_of("one")[:16] + "0" * 48})
    judge("icon.test", None, page="two", labels=ICON)
    judge("neighbour.test", page="three")
    judge("elsewhere.test", page="four", address="192.0.2.9")
    judge("moved.test", None)
    judge("moved.test", None, page="five")
    case = Case.objects.get(domain__name="a.test")
    pivots = related.pivots_of(case, evidence.snapshot_of(case))
    assert {pivot.kind: names(related.find(case, pivot).domain_ids) for pivot in pivots} == {
        "page": ["near.test"],
        "favicon": ["icon.test"],
        "address": ["neighbour.test"],
        "name_server": ["elsewhere.test", "neighbour.test"],
    }


def test_paging_reaches_each_domain_once(judge):
    judge("a.test", labels=ICON)
    case, others, original = Case.objects.get(), [f"shop{number}.test" for number in range(7)], fingerprint_of("one")
    for number, name in enumerate(others):
        at = number % 4 * 16  # each lacks another band
        judge(name, labels=ICON | {"content.fingerprint": f"{original[:at]}00{original[at + 2 :]}"})
    verdicts.decide_domains(others[:1], "dismissed", "analyst")
    for pivot in related.pivots_of(case, evidence.snapshot_of(case)):
        seen, after = [], 0
        while after is not None:
            found = related.find(case, pivot, after=after, undecided=True, limit=2)
            seen += found.domain_ids
            after = found.next_after
        assert (names(seen), len(seen)) == (others[1:], 6), pivot.kind


def test_deciding_together_opens_cases_for_unflagged_copies_and_spares_the_decided(judge, admin_client):
    domains = [judge("a.test"), judge("flagged.test"), judge("quiet.test", None), judge("cleared.test")]
    judge("unticked.test")
    verdicts.decide_domains(["cleared.test"], "dismissed", "analyst")
    case = Case.objects.get(domain__name="a.test")
    listing = admin_client.get(
        f"/admin/abuse/case/{case.pk}/related/", {"kind": "page", "value": fingerprint_of("one")}
    )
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
