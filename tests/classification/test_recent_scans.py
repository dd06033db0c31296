"""The card "Recent scans" names what each scan changed."""

from datetime import timedelta

import pytest
from django.utils import timezone
from lxml import html

from classification.history import history_entry
from classification.profiles import label_owners
from classification.results import Finding
from classification.runner import Result
from demo.practice import PracticeDomain
from demo.practice import html as page
from scans import observations
from scans.models import Domain, Observation

WORDPRESS = {"/": page("Blog", head='<meta name="generator" content="WordPress 6.4">')}


def latest_change(client):
    document = html.fromstring(client.get("/admin/scans/domain/a.test/change/").text)
    return " ".join(document.xpath("//section[h2='Recent scans']//td")[0].text_content().split())


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({}, {}, ["no change"]),
        ({}, {"pages": WORDPRESS}, ["CMS: none → wordpress"]),
        ({"pages": WORDPRESS}, {}, ["CMS: wordpress → none"]),
        ({}, {"delegation": "half_lame"}, ["New finding: Lame"]),
        ({"dnssec": "expired"}, {"dnssec": "wrong_ds"}, ["New finding: DS", "Finding gone: Expired signature"]),
        ({"pages": WORDPRESS}, {"delegation": "lame"}, ["DNS: ok → unreachable", "Web: could not tell"]),
    ],
)
def test_a_change_is_named(scanner, practice, admin_client, before, after, said):
    for state in (before, after):
        practice.add(PracticeDomain("a.test", **state))
        scanner.scan("a.test")
    shown = latest_change(admin_client)
    assert [words for words in said if words not in shown] == [], shown


def test_what_a_scan_did_not_look_at_has_not_gone(scanner, practice, admin_client):
    practice.add(PracticeDomain("a.test", pages=WORDPRESS, cert="expired"))
    for types in (None, ["dns"], None):
        scanner.scan("a.test", types=types)
        assert latest_change(admin_client) in ("the earliest shown", "no change")


def test_a_findings_cause_counts_but_not_its_countdown(admin_client):
    domain = Domain.objects.create(name="a.test")
    shown = []
    for days, message in enumerate(["A expires in 2 days.", "A expires in 1 day.", "MX expires in 1 day."]):
        result = Result(1, "done", findings=(Finding("dnssec.expiring_signature", "warning", message),))
        at = timezone.now() - timedelta(days=3 - days)
        entry = history_entry({"dnssec": result}, label_owners())
        rows = [observations.NewObservation(domain.pk, at, Observation.LABELS, entry)]
        observations.prepare_partitions(rows)
        observations.store_observations(rows)
        shown.append(latest_change(admin_client))
    assert shown[1:] == ["no change", "Changed finding: Signature close to expiry. MX expires in 1 day."]
