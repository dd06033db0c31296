"""The domain list's search, filters, actions and CSV."""

from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import Group
from lxml import html
from playwright.sync_api import expect

from frontier.models import OptOut
from scans.models import Domain
from schedules.models import Category, Job
from tests.classification.test_domain_admin import LIST, listed
from tests.core.test_csv_export import log_in, rows


@pytest.fixture
def names(labelled):
    first = {"content.cms": "wordpress", "tls.status": "self_signed", "mail.starttls": True, "hosting.asn": 64496}
    second = {"content.cms": "joomla", "tls.status": "valid", "mail.starttls": False, "tls.issuer": "Let's Encrypt"}
    third = {"content.cms": "drupal", "tls.status": "valid", "mail.status": "no_mx", "mail.dmarc": "absent"}
    found = [domain.name for labels in (first, second, third) for domain in labelled(1, labels)]
    for name, registrar in zip(found, ["Alpha Ltd", "Beta", ""], strict=True):
        Domain.objects.filter(name=name).update(registrar=registrar)
    return found


def test_filters_take_the_words_that_the_pages_show(admin_client, names):
    for label, typed, place in [
        ("mail.starttls", "yes", 0),
        ("mail.starttls", "No", 1),
        ("content.cms", "WordPress", 0),
        ("tls.status", " self signed", 0),
        ("tls.status", "Self-signed", 0),
        ("tls.issuer", "let's encrypt", 1),
        ("hosting.asn", "AS64496", 0),
        ("mail.status", "no MX", 2),
        ("mail.dmarc", "no record", 2),
    ]:
        assert listed(admin_client, "?" + urlencode({"label_name": label, "label_value": typed})) == [names[place]]
    assert listed(admin_client, "?label=content.cms:WordPress") == names[:1]


def test_each_offered_value_finds_a_domain(client, names):
    assert client.get(f"{LIST}values.json?of=registrar").status_code == 302
    log_in(client, "researcher")

    def offered(name):
        return client.get(f"{LIST}values.json?of={name}").json()["values"]

    assert offered("registrar") == ["Alpha Ltd", "Beta"]
    assert (offered("tls.status"), offered("mail.starttls")) == (["self signed", "valid"], ["no", "yes"])
    for name in ("tls.status", "mail.starttls", "hosting.asn", "tls.issuer"):
        assert all(listed(client, "?" + urlencode({"label": f"{name}:{value}"})) for value in offered(name))
    assert [client.get(f"{LIST}values.json?of={name}").status_code for name in ("web.title", "contact")] == [404, 404]


def test_alternatives_and_registrars(admin_client, names):
    either = "label=content.cms:wordpress&label=content.cms:joomla"
    for query, expected in {
        either: names[:2],
        f"{either}&label=tls.status:valid": names[1:2],
        "label=content.cms:wordpress&label=mail.status:no_mx": [],
        "label=content.cms:wordpress&label=mail.status:no_mx&match=any": names[::2],
        "registrar=alpha ltd&registrar=Beta": names[:2],
        "registrar=": names[2:],
    }.items():
        assert listed(admin_client, f"?{query}") == expected, query


def test_the_search_keeps_every_filter(admin_client, names):
    page = html.fromstring(admin_client.get(f"{LIST}?label=content.cms:joomla&label=tls.status:valid").content)
    form = page.get_element_by_id("changelist-search")
    form.fields["q"] = "test"
    assert listed(admin_client, "?" + urlencode(form.form_values())) == names[1:2]


def test_a_name_that_left_the_zone_is_marked(admin_client, names):
    Domain.objects.filter(name=names[1]).update(active=False)
    cells = html.fromstring(admin_client.get(LIST).content).find_class("field-domain")
    assert ["no longer in the zone" in cell.text_content() for cell in cells] == [False, True, False]
    found = rows(admin_client.get(f"{LIST}?_csv"))
    assert [(row["Domain"], row["Active"]) for row in found] == list(zip(names, ["yes", "no", "yes"], strict=True))


def test_the_csv_has_the_columns_that_it_was_filtered_by(admin_client, admin_user, names):
    zone = Domain.objects.first().zone
    query = f"label=content.cms:joomla&finding=tls.expired&match=any&registrar=Beta&zone={zone.pk}"
    (row,) = rows(admin_client.get(f"{LIST}?{query}&_csv"))
    assert (row["CMS"], row["Registrar"], row["Zone"], row["Finding codes"]) == ("joomla", "Beta", zone.name, "")

    group = Group.objects.get(name="auditor")
    admin_user.groups.add(group)
    (row,) = rows(admin_client.get(f"/admin/auth/user/?is_superuser__exact=1&groups__id__exact={group.pk}&_csv"))
    assert (row["Superuser status"], row["Groups"]) == ("yes", "auditor")
    assert "Groups" not in rows(admin_client.get("/admin/auth/user/?_csv"))[0]


def act(client, action, query="", everything=False):
    ticked = list(Domain.objects.order_by("name").values_list("pk", flat=True)[:2])
    data = {"action": action, "index": 0, "select_across": int(everything), "_selected_action": ticked}
    return client.post(LIST + query, data, follow=True).text


def test_scanning_all_that_a_filter_finds(admin_client, names, monkeypatch):
    OptOut.objects.create(domain=names[1])
    assert f"{names[1]} has opted out" in act(admin_client, "scan_now", "?label=tls.status:valid", everything=True)
    assert [job.domain.name for job in Job.objects.all()] == names[2:]
    monkeypatch.setattr("classification.admin.domains._ACTED_ON_AT_MOST", 2)
    assert "Nothing was done" in act(admin_client, "scan_now", everything=True)
    assert Job.objects.count() == 1


def test_putting_the_ticked_domains_in_a_category(admin_client, names):
    category = Category.objects.create(name="100% banks", rule="listed", position=1)
    assert "Added 2 domains" in act(admin_client, f"add_to_{category.pk}")
    assert sorted(map(str, category.members.all())) == names[:2]
    assert "Removed 2 domains" in act(admin_client, f"remove_from_{category.pk}")
    assert not category.members.exists()


def test_a_researcher_has_no_actions(client, names):
    log_in(client, "researcher")
    assert 'name="action"' not in act(client, "scan_now")
    assert not Job.objects.exists()


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_filtering_in_a_browser(admin_page, live_server, names):
    page = admin_page
    page.goto(live_server.url + LIST)
    for value in ("WordPress", "Joomla"):
        page.get_by_text("By any label").click()
        page.get_by_label("Label", exact=True).select_option("content.cms")
        expect(page.locator("#label-values option")).to_have_count(3)
        page.get_by_label("Value", exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("#active-filters")).to_contain_text(value.lower())
    page.fill("#searchbar", "test")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator(".field-content_cms")).to_have_text(["wordpress", "joomla"])
