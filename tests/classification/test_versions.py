import random

import pytest
from packaging.specifiers import SpecifierSet

from classification import search, versions
from reports.counts.snapshots import take_snapshot
from scans.models import Domain

LIST = "/admin/scans/domain/"


@pytest.mark.parametrize(
    ("text", "inside", "outside", "neither"),
    [
        ("WordPress below 6.4.3", "6.4.2 6.4 4.9.26", "6.4.3 6.10 6.4.10 10.0 7", "6 trunk"),
        ("wordpress<=6.4", "6.4 6.4.0", "6.4.1", ""),
        ("wordpress >=6.4, <6.4.3 or < 6.3.3", "6.4.2 6.3.2 5", "6.3.3 6.4.3", "6"),
        ("wordpress 6.0 - 6.4.2", "6.0 6.4.2", "5.9.9 6.4.3", ""),
        ("wordpress from 6.0 to 6.4.2", "6.0 6.4.2", "5.9.9 6.4.3", ""),
        ("wordpress 6.4.x", "6.4 6.4.11", "6.5 6.40", ""),
        ("wordpress 6.4", "6.4.0", "6.4.1", ""),
        ("drupal < 7.58", "6 7.57", "8 7.58", "7"),
        ("apache above 2.4.49", "2.4.50", "2.2 2.4.49", "2.4 2"),
        ("sendmail <8.14.5", "8.14.4p1", "8.14.5", ""),
    ],
)
def test_what_a_range_holds(text, inside, outside, neither):
    wanted = versions.parse(text)
    for listed, expected in ((inside, True), (outside, False), (neither, None)):
        assert {each: wanted.holds(each) for each in listed.split()} == dict.fromkeys(listed.split(), expected)
    assert wanted.holds(None) is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        "wordpress",
        "<6",
        "wordpress <",
        "wordpress >7,<6",
        "wordpress <6.x",
        "web.title:x<1",
        "a'b<1",
        "x" * 999,
        "wordpress lower than 6.4",
        "wordpress 6.0 6.4",
        "wordpress 6.4 or below",
        "wordpress <6.4 drupal <7",
    ],
)
def test_an_unreadable_range_is_refused(text):
    with pytest.raises(ValueError, match="version"):
        versions.parse(text)


def test_the_database_agrees_with_packaging(labelled):
    chance = random.Random(18)

    def version(fewest):
        return ".".join(chance.choice(["2", "10", "0"][: 2 + bool(n)]) for n in range(chance.randint(fewest, 4)))

    stored = {}
    for each in {version(1) for _ in range(60)} | {None, "beta"}:
        plugins = {"content.plugins": ["404", "a"], "content.plugins_version": {"404": each, "a": "2.2"}}
        stored[labelled(1, {"content.cms": "wordpress", "content.cms_version": each, **plugins})[0].pk] = each
    labelled(1, {"content.cms": "joomla", "content.cms_version": "2.2", "content.plugins": ["4040"]})
    releases = [each for each in stored.values() if each and "." in each]
    for _ in range(40):
        ranges = [chance.choice(["<", "<=", ">", ">=", "=="]) + version(1) for _ in range(chance.randint(1, 2))]
        wanted = versions.parse(f"{chance.choice(['wordpress', 'content.plugins:404'])} {' or '.join(ranges)}")
        found = search.with_results(Domain.objects.all(), [], [], ranges=[wanted.text])
        assert {each.pk for each in found} == {pk for pk, each in stored.items() if wanted.holds(each)}, wanted.text
        for each in releases:
            assert wanted.holds(each) == any(each in SpecifierSet(text) for text in ranges), (ranges, each)


@pytest.fixture
def sites(labelled):
    def site(version, **plugins):
        known = {name.replace("_", "-"): each for name, each in plugins.items()}
        labels = {"content.cms": "wordpress", "content.cms_version": version, "content.plugins": list(known) or None}
        labels["content.plugins_version"] = {name: each for name, each in known.items() if each}
        return labelled(1, labels)[0].name

    return site("6.4.2", contact_form_7="5.8"), site("6.10", contact_form_7=None, akismet="5.0"), site(None)


def listed(client, query):
    return [domain.name for domain in client.get(LIST, query).context["cl"].result_list]


def test_the_list_and_its_csv(admin_client, sites):
    old, new, _ = sites
    assert listed(admin_client, {"version": "WordPress below 6.4.3"}) == [old]
    assert listed(admin_client, {"version": "wordpress>=6.4.3"}) == [new]
    form = {"version_of": "content.plugins", "version_product": "Contact Form 7", "version_range": "<5.9"}
    assert listed(admin_client, form) == [old]
    assert listed(admin_client, {"label": "content.plugins:contact-form-7"}) == [old, new]
    assert listed(admin_client, {"label": "content.plugins:contact"}) == []
    assert listed(admin_client, {"version": ["akismet<6", "wordpress<6.5"]}) == []
    assert listed(admin_client, {"version": ["akismet<6", "wordpress<6.5"], "match": "any"}) == [old, new]
    assert "is not a product and a range" in admin_client.get(LIST, {"version": "wordpress"}).text
    assert "Filter by version" in admin_client.get(LIST, {"label": "content.cms_version:<6"}).text
    head, row = b"".join(admin_client.get(LIST, form | {"_csv": 1}).streaming_content).decode().splitlines()
    assert dict(zip(head.split(","), row.split(","), strict=True))["Version of contact-form-7"] == "5.8"
    offered = admin_client.get(f"{LIST}values.json?of=content.plugins").json()
    assert offered == {"values": ["akismet", "contact-form-7"]}
    assert "akismet 5.0" in admin_client.get(f"{LIST}{new}/change/").text


def test_each_bar_of_plugins_leads_to_its_domains(admin_client, sites):
    old, new, _ = sites
    take_snapshot()
    (chart,) = admin_client.get("/admin/reports/snapshot/chart/content.plugins/").context["charts"]
    assert [(bar.caption, bar.count) for bar in chart.bars] == [("contact-form-7", 2), ("akismet", 1)]
    (chart,) = admin_client.get(chart.bars[0].versions_url).context["charts"]
    (known,), (unknown,) = chart.bars, chart.gaps
    assert [domain.name for domain in admin_client.get(known.url).context["cl"].result_list] == [old]
    assert [entry.name for entry, _ in admin_client.get(unknown.url).context["rows"]] == [new]


def test_the_api(api_client_of, sites):
    client = api_client_of("researcher")
    for route in ("domains", "records"):
        assert len(client.get(f"/api/v1/{route}?version=wordpress<6.4.3").json()["items"]) == 1
        assert len(client.get(f"/api/v1/{route}?label=content.plugins:contact-form-7").json()["items"]) == 2
        assert client.get(f"/api/v1/{route}?version=wordpress").status_code == 400
