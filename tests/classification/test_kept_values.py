"""A value that the latest scan did not determine shows the date of the scan that did."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone
from lxml import html

from classification.records import records
from classification.summary import Summary
from demo.practice import PracticeDomain
from scans.models import Domain


@pytest.fixture
def first_day(scanner, practice, time_machine):
    """A full scan, and one of DNS alone two days later."""
    time_machine.move_to(timezone.now())
    practice.add(PracticeDomain("a.test", cert="expired"), PracticeDomain("b.test"))
    first = scanner.scan("a.test", "b.test")["a.test"]
    assert not any("kept_labels" in result for result in first["classifiers"].values())
    time_machine.shift(timedelta(days=2))
    scanner.scan("a.test", types=["dns"])
    return first["scanned_at"][:10]


def test_in_the_record_and_the_terminal(first_day, scanner):
    record = scanner.record("a.test")
    kept, fresh = record["classifiers"]["tls_status"], record["classifiers"]["dns_status"]
    assert kept["at"].startswith(first_day)
    assert "tls.status" in kept["kept_labels"]
    assert kept["kept_findings"] == ["tls.expired"]
    assert fresh["at"][:19] == record["scanned_at"][:19]
    assert "kept_labels" not in fresh

    call_command("show", "a.test", stdout=(shown := io.StringIO()))
    words = " ".join(shown.getvalue().split())
    assert f"expired (as of {first_day}" in words
    assert f"(as of {first_day}" in words.partition("tls.expired")[2].partition(" DNS ")[0]
    assert "as of" not in shown.getvalue().partition("\nDNS\n")[2].partition("\n\n")[0]
    summary = Summary()
    summary.add(records(list(Domain.objects.order_by("name"))))
    assert [f"as of {first_day}" in " ".join(row) for row in summary.rows] == [True, False]


def test_in_the_admin(first_day, admin_client):
    page = html.fromstring(admin_client.get("/admin/scans/domain/a.test/change/").content)
    for heading in ("Findings", "Web", "TLS", "DNS"):
        [card] = page.xpath("//section[h2=$heading]", heading=heading)
        assert (f"as of {first_day}" in card.text_content()) == (heading != "DNS")
    assert first_day in page.xpath("//summary[starts-with(., 'Requests')]")[0].text_content()
    assert first_day in page.find_class("headlines")[0].text_content()
    listing = html.fromstring(admin_client.get("/admin/scans/domain/").content)
    assert [first_day in cell.text_content() for cell in listing.find_class("field-tls_status")] == [True, False]
