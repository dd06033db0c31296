"""What was found before a site died, or opted out, is not shown or counted as true of it now."""

from datetime import timedelta

import pytest
from django.utils import timezone
from lxml import html

from demo.practice import PracticeDomain, PracticeMail, addresses
from demo.practice.domains import Misbehaviour
from frontier.models import OptOut
from reports.counts.snapshots import take_snapshot
from tests.classification.test_domain_admin import LIST, listed
from tests.classification.test_recent_scans import WORDPRESS
from tests.core.test_csv_export import rows
from tests.reports.test_counts import counted

ALIVE = {"pages": WORDPRESS, "mail": [PracticeMail()], "cert": "expired"}


@pytest.fixture
def rescan(scanner, practice, time_machine):
    """Scans a WordPress site, and gives a function that scans it again in another state."""
    time_machine.move_to(timezone.now())

    def scan(types=None, **state):
        time_machine.shift(timedelta(seconds=5))
        practice.add(PracticeDomain("a.test", **(ALIVE | state)))
        record = scanner.scan("a.test", types=types)["a.test"]
        take_snapshot(timezone.now().date())
        return record

    scan()
    return scan


def headlines(client):
    page = html.fromstring(client.get(f"{LIST}a.test/change/").content)
    return {item[0].text: (item[1].text, item[1].get("class").split()) for item in page.find_class("headlines")[0]}


@pytest.mark.parametrize(
    "death",
    [{"delegation": "lame"}, {"delegation": "absent", "types": ["dns"]}, {"pages": {"*": Misbehaviour.RESET}}],
    ids=["no longer resolves", "deleted, and only DNS scanned", "server gone"],
)
def test_a_dead_site_is_not_counted_as_wordpress_until_it_is_back(rescan, admin_client, api_client_of, death):
    assert counted("content.cms") == {"wordpress": 1}
    record = rescan(**death)
    assert counted("content.cms") == {"<failed>": 1}
    assert listed(admin_client, "?label=content.cms:wordpress") == []
    assert api_client_of("researcher").get("/api/v1/domains?label=content.cms:wordpress").json()["items"] == []
    assert record["labels"]["content.cms"] == "wordpress"
    assert record["classifiers"]["content_software"]["outdated"]
    assert ("ok" in counted("mail.status")) == ("pages" in death)
    (row,) = rows(admin_client.get("/admin/reports/snapshot/chart/content.cms/domains/?state=failed&_csv=1"))
    assert row == {"Domain": "a.test", "Registrar": "", "CMS": "it has stopped answering"}

    assert "outdated" not in rescan()["classifiers"]["content_software"]
    assert counted("content.cms") == {"wordpress": 1}
    assert listed(admin_client, "?label=content.cms:wordpress") == ["a.test"]


def test_a_domain_that_does_not_resolve_has_no_green_badge(rescan, admin_client):
    rescan(types=["dns"])
    assert headlines(admin_client)["Web"] == ("ok", ["badge", "good"])
    assert "tls.expired" in counted("findings")
    rescan(delegation="lame")
    shown = headlines(admin_client)
    assert shown["Web"] == shown["Mail"] == ("was ok", ["badge"])
    assert "badge good" not in admin_client.get(LIST).text
    assert "tls.expired" not in counted("findings")
    assert listed(admin_client, "?finding=tls.expired") == []
    assert listed(admin_client, "?finding=dns.unresolvable") == ["a.test"]


@pytest.mark.parametrize(
    ("opt_out", "said", "types"),
    [
        ({"domain": "a.test"}, "opted out", "dns, smtp, web, content, render, standards"),
        ({"network": addresses.WEB}, "opted out of web, content, render", "web, content, render"),
    ],
)
def test_an_opt_out_shows_on_the_page_in_the_list_and_in_the_record(
    rescan, scanner, admin_client, opt_out, said, types
):
    OptOut.objects.create(**opt_out)
    record = scanner.record("a.test")
    assert [kind for kind, scan in record["scans"].items() if scan["status"] == "opted_out"] == types.split(", ")
    assert record["scans"]["web"]["at"] == record["scanned_at"]
    page = html.fromstring(admin_client.get(f"{LIST}a.test/change/").content)
    assert page.find_class("lead")[0][0].text == said
    assert page.xpath("//summary[starts-with(., 'Requests')]")
    assert headlines(admin_client)["Web"] == ("was ok", ["badge"])
    assert said in html.fromstring(admin_client.get(LIST).content).find_class("field-domain")[0].text_content()
    assert rows(admin_client.get(f"{LIST}?_csv"))[0]["Opted out of"] == types
