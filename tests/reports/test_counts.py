from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import html

from benchmarks import truth
from benchmarks.made_up_profiles import ProfileMaker
from classification import profiles
from classification.models import Profile
from classification.registry import classifiers
from demo.practice import PracticeDomain
from demo.practice.domains import PracticeMail
from frontier.models import OptOut
from reports.counts import freshness, members, size, tallies, zone_reader
from reports.counts.measures import label_measures, measures, topics
from reports.counts.reading import Cell, Scope, figures, spread
from reports.counts.snapshots import take_snapshot
from reports.models import Snapshot, Tally
from reports.tasks.counting import count_zone
from retention.erasure import erase
from retention.purge import purge
from scans.models import Zone

DASHBOARDS = "/admin/reports/snapshot/"


def counted(measure, product="", day=None, **scope):
    day = day or timezone.now().date()
    found = figures(Scope(**scope), [measure], [day], product)[measure][day]
    return {cell.value or f"<{cell.state}>": count for cell, count in found.items()}


def bars(client, url):
    """By chart and caption: the count, and where the bar leads."""
    response = client.get(url)
    assert response.status_code == 200
    return {
        (chart.get("id"), row.findtext(".//span")): (int(row.findtext("td")), row.find("th/a").get("href"))
        for chart in html.fromstring(response.content).find_class("chart")
        for row in chart.xpath(".//tbody/tr[th]")
    }


def listed(client, url):
    page = html.fromstring(client.get(url).content)
    return page.xpath("//*[@id='result_list']/tbody/tr/th/a/text() | //*[@id='members']//a/text()")


def test_the_four_reasons_for_no_value_stay_apart_and_each_bar_leads_to_its_domains(labelled, admin_client):
    expected = {
        "ok": labelled(1, {"web.status": "ok"}),
        "absent": labelled(2, {"web.status": None}),
        "failed": labelled(3, {"dns.status": "ok"}, notes={"web_status": ("skipped", "the lookup failed")}),
        "opted out": labelled(3, zone="quiet")
        + labelled(1, {"dns.status": "ok"}, notes={"web_status": ("skipped", "x has opted out")}),
        "not yet scanned": labelled(4)
        + labelled(1, {"dns.status": "ok"}, notes={"web_status": ("skipped", "not scanned")}),
    }
    labelled(7, {"web.status": "ok"}, active=False)
    OptOut.objects.create(domain="quiet", protocol="web")
    shown = bars(admin_client, f"{DASHBOARDS}chart/web.status/")
    assert {caption: count for (_, caption), (count, _) in shown.items()} == {k: len(v) for k, v in expected.items()}
    for (_, caption), (_, url) in shown.items():
        assert sorted(listed(admin_client, url)) == sorted(each.name for each in expected[caption]), caption
    assert counted("dns.status") == {"ok": 5, "<not_scanned>": 10}  # the opt-out is of the web alone


def test_real_scans_count_once_and_show_with_no_beat(scanner, practice, admin_client):
    practice.add(PracticeDomain("a.test", mail=[PracticeMail()]), PracticeDomain("b.test", cert="expired"))
    scanner.scan("a.test")
    assert bars(admin_client, f"{DASHBOARDS}topic/tls/")["tls.status", "valid"][0] == 1
    scanner.scan("a.test", "b.test")
    scanner.scan("nowhere.test", types=["dns"])
    assert bars(admin_client, f"{DASHBOARDS}topic/findings/")["findings", "Certificate has expired"][0] == 1
    assert counted("tls.status", zone=0) == {"valid": 1, "expired": 1, "<not_scanned>": 1}
    assert counted("mail.software") == {"postfix": 1, "<absent>": 1, "<not_scanned>": 1}
    assert {sum(counted(name).values()) for name in label_measures()} == {3}
    # A status that the public vocabulary has not heard of would silently be merged.
    foreign = set(Tally.objects.exclude(collected_at=None).values_list("measure", flat=True))
    assert {name for name in foreign if not name.endswith(("_version", ".provider", ".issuer"))} == set()


def test_filters_and_versions_lead_to_the_same_domains_that_they_count(labelled, admin_client):
    old = {"content.cms": "wordpress", "content.cms_version": "6.4"}
    wanted = labelled(2, old, registrar="A & B")
    labelled(3, old, registrar="Other")
    labelled(4, old, registrar="A & B", zone="example")
    labelled(5, old | {"content.cms": "joomla"}, registrar="A & B")
    silent = labelled(1, {"content.cms": "wordpress"}, registrar="A & B")
    by_hand = labelled(1, old, zone=None)
    zone = Zone.objects.get(name="test").pk
    page = f"{DASHBOARDS}chart/content.cms/?product=wordpress"
    shown = bars(admin_client, f"{page}&zone={zone}&registrar=A+%26+B")
    assert counted("content.cms", registrar="A & B") == {"wordpress": 7, "joomla": 5}
    assert counted("content.cms", zone=zone) == {"wordpress": 6, "joomla": 5}
    for found, domains in [
        (shown["content.cms_version", "6.4"], wanted),
        (shown["content.cms_version", "version not given"], silent),
        (bars(admin_client, f"{page}&zone=0")["content.cms_version", "6.4"], by_hand),
        (bars(admin_client, f"{page}&registrar=(not+known)")["content.cms_version", "6.4"], by_hand),
    ]:
        assert (found[0], listed(admin_client, found[1])) == (len(domains), [each.name for each in domains])


def test_rare_values_are_counted_together_in_every_scope(labelled, admin_client, monkeypatch):
    monkeypatch.setattr(tallies, "MAX_VALUES", 2)
    monkeypatch.setattr(zone_reader, "SLICE", 2)
    monkeypatch.setattr(members, "PAGE", 2)
    labelled(4, {"web.server": "nginx"})
    labelled(3, {"web.server": "apache"})
    rare = [labelled(1, {"web.server": f"own{n}", "web.server_version": "1"}, registrar="R")[0].name for n in range(3)]
    count, url = bars(admin_client, f"{DASHBOARDS}chart/web.server/")["web.server", "other values"]
    assert (count, counted("web.server", registrar="R")) == (3, {"<other>": 3})
    assert not Tally.objects.filter(product__startswith="own").exists()
    (following,) = html.fromstring(admin_client.get(url).content).xpath("//a[.='Next']/@href")
    assert listed(admin_client, url) + listed(admin_client, following) == rare


def test_every_bar_of_a_varied_zone_counts_the_domains_that_it_lists(labelled, monkeypatch):
    monkeypatch.setattr(zone_reader, "SLICE", 7)
    monkeypatch.setattr(tallies, "_MAX_PENDING", 1000)
    now = timezone.now()
    maker = ProfileMaker(classifiers(), now)
    domains = labelled(16, registrar="A") + labelled(8, registrar="B") + labelled(4, zone="quiet", registrar="A")
    profiles.save({each.pk: maker.profile(each.name) for each in domains[2:-2]})
    maker.now = now - timedelta(362)  # some of its results have expired
    profiles.save({each.pk: maker.profile(each.name) for each in domains[2:5]})
    Profile.objects.filter(pk=domains[5].pk).update(outdated=" web_server  tls_status  content_components ")
    OptOut.objects.create(domain="quiet", protocol="web")
    day = take_snapshot().day

    entries = [entry for part in zone_reader.ZoneReader().slices() for entry in part if entry.registrar == "A"]
    by_name = measures() | {each.versions: each for each in measures().values() if each.versions}
    rows = Tally.objects.filter(registrar="A")
    found = Counter()
    for row in rows:
        found[row.measure, row.product, Cell(row.state, row.value)] += row.count
    assert len(found) > 500
    for (name, product, cell), count in found.items():
        bar = members.BarFilter(by_name[name], cell, day, product)
        assert sum(map(bar.holds, entries)) == count, (name, product, cell)
    for name, measure in label_measures().items():
        assert measure.many or sum(counted(name).values()) == len(domains)


def test_a_zone_that_is_empty_or_was_never_scanned_is_counted(labelled):
    assert (take_snapshot().domains, Tally.objects.count()) == (0, 0)
    labelled(3)
    take_snapshot()
    assert [counted(name) for name in ("domains", "findings", "content.plugins")] == [{"<not_scanned>": 3}] * 3


def test_odd_values_are_counted_as_they_are(labelled):
    odd = ["a\tb", "a\nb\r", "\\N", "a\\", "é", "failed"]
    for value in odd:
        labelled(1, {"dns.provider": value}, registrar=value)
    labelled(2, {"dns.provider": ["not", "one"], "web.redirects": 1, "web.hsts": True})
    take_snapshot()
    assert counted("dns.provider") == {**dict.fromkeys(odd, 1), "<other>": 2}
    assert [counted("dns.provider", registrar=value) for value in odd] == [{value: 1} for value in odd]
    assert (counted("web.redirects")["1"], counted("web.hsts")["true"]) == (2, 2)


def test_expired_labels_do_not_count_even_before_the_purge(labelled, time_machine):
    labelled(2, {"dns.status": "ok"}, findings=["dns.lame_server"], at=timezone.now() - timedelta(365, -60))
    labelled(1, {"dns.status": "ok"})
    freshness.current_snapshot()
    assert (counted("dns.status"), counted("findings")) == ({"ok": 3}, {"dns.lame_server": 2, "<absent>": 1})
    time_machine.move_to(timezone.now() + timedelta(minutes=2))
    freshness.current_snapshot()
    assert counted("dns.status") == {"ok": 1, "<not_scanned>": 2}
    assert counted("findings") == {"<absent>": 1, "<not_scanned>": 2}


def test_counts_outlive_the_data_but_a_servers_text_does_not(labelled, time_machine, content_store):
    labelled(2, {"dns.provider": "tiny-host.example", "web.server": "secret-box", "web.server_version": "7"})
    labelled(1, {"dns.provider": "Cloudflare"})
    day = take_snapshot().day
    time_machine.move_to(timezone.now() + timedelta(366))
    assert counted("dns.provider", day=day) == {"Cloudflare": 1, "<other>": 2}
    assert not purge("test").error
    assert counted("dns.provider", day=day) == {"Cloudflare": 1, "<other>": 2}
    assert not {"tiny-host.example", "secret-box"} & {
        t for r in Tally.objects.values_list("value", "product") for t in r
    }


def test_erasure_takes_a_name_out_of_past_counts(labelled, content_store):
    (host,) = labelled(1, {"dns.provider": "self-hosted"})
    labelled(2, {"dns.provider": host.name})
    labelled(1, {"dns.provider": f"x{host.name}"})
    day = take_snapshot(timezone.now().date() - timedelta(1)).day
    freshness.current_snapshot()
    assert not erase(host, "test").error
    assert counted("dns.provider", day=day) == {"self-hosted": 1, "<other>": 2, f"x{host.name}": 1}
    freshness.current_snapshot()
    assert "self-hosted" not in counted("dns.provider")


def test_a_trend_spans_the_days_and_keeps_a_value_that_has_died_out(labelled, admin_client):
    today = timezone.now().date()
    labelled(1, {"dns.dnssec": "bogus"})
    labelled(1, {"dns.dnssec": "secure"})
    take_snapshot(today - timedelta(40))
    Profile.objects.update(labels={"dns.dnssec": "secure"})
    url = f"{DASHBOARDS}chart/dns.dnssec/"
    trends = html.fromstring(admin_client.get(url).content).xpath("//td[@class='trend']//title/text()")
    start = f"From 1 (50.0%) on {today - timedelta(40)}"
    assert trends == [f"{start} to 2 (100.0%)", f"{start} to 0 (0.0%)"]
    assert b"polyline" not in admin_client.get(f"{url}?period=30").content
    days = [today + timedelta(n) for n in range(400)]
    assert (len(spread(days)), spread(days)[0], spread(days)[-1]) == (31, days[0], days[-1])


def test_a_large_zone_is_never_counted_for_a_page_and_its_task_rests(labelled, admin_client, monkeypatch):
    monkeypatch.setattr(size, "SMALL", 2)
    labelled(3, {"dns.status": "ok"})
    assert b"has not been counted yet" in admin_client.get(DASHBOARDS).content
    count_zone()
    labelled(1, {"dns.status": "ok"})
    with CaptureQueriesContext(connection) as queries:
        assert b"there may be newer results" in admin_client.get(DASHBOARDS).content
    assert not [each for each in queries if "classification_profile" in each["sql"]]
    Snapshot.objects.update(seconds=60)
    count_zone()
    assert counted("dns.status") == {"ok": 3}
    monkeypatch.setattr(count_zone, "delay", count_zone)
    assert admin_client.get(f"{DASHBOARDS}count/").status_code == 405
    admin_client.post(f"{DASHBOARDS}count/")
    assert counted("dns.status") == {"ok": 4}


def test_an_edit_makes_the_figures_stale_and_a_look_does_not(labelled):
    (domain,) = labelled(1, {"dns.status": "ok"})
    assert freshness.current_snapshot().taken_at == freshness.current_snapshot().taken_at
    domain.registrar = "New"
    domain.save(update_fields=["registrar"])
    freshness.current_snapshot()
    assert counted("dns.status", registrar="New") == {"ok": 1}
    domain.active = False
    domain.save()
    assert freshness.current_snapshot().domains == 0


def test_every_dashboard_opens_and_a_servers_text_stays_text(labelled, admin_client):
    assert b"Import a list" in admin_client.get(DASHBOARDS).content
    labelled(1, {"tls.issuer": "<script>x</script>"}, registrar='"><b>')
    for topic in topics():
        assert b"<script>x" not in admin_client.get(f"{DASHBOARDS}topic/{topic}/").content
    count, url = bars(admin_client, f"{DASHBOARDS}topic/tls/")["tls.issuer", "<script>x</script>"]
    assert count == len(listed(admin_client, url)) == 1


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("?zone=x", 400),
        ("?zone=" + "9" * 30, 400),
        ("?registrar=%00", 400),
        ("?period=7", 400),
        ("topic/x/", 404),
        ("chart/web.title/", 404),
        ("chart/findings/domains/?state=x", 400),
        ("?zone=77&registrar=nobody", 200),
    ],
)
def test_bad_input(labelled, admin_client, path, status):
    labelled(1)
    assert admin_client.get(DASHBOARDS + path).status_code == status


def test_rights(client_of, api_client_of, labelled):
    labelled(2, {"mail.software": "exim", "mail.software_version": "4.96"}, registrar="R")
    assert client_of("auditor").get(DASHBOARDS).status_code == 403
    viewer = client_of("reports.view_snapshot")
    assert viewer.get(DASHBOARDS).status_code == 200
    assert viewer.get(f"{DASHBOARDS}chart/findings/domains/").status_code == 403
    assert viewer.post(f"{DASHBOARDS}count/").status_code == 403
    api = api_client_of("researcher")
    answer = api.get("/api/v1/counts?measure=mail.software&product=exim&zone=test&registrar=R").json()
    assert answer["counts"] == [{"state": "value", "value": "4.96", "domains": 2}]
    assert [api.get(f"/api/v1/counts?{q}").status_code for q in ("measure=x", "zone=x", "on=2001-01-01")] == [
        400,
        400,
        404,
    ]


def test_the_comparison_with_a_truth_notices_a_wrong_figure(labelled):
    names = [each.name for each in labelled(2, {"dns.status": "ok"})]
    known = {name: {"labels": {"dns.status": "ok"}, "findings": [], "sound": True} for name in names}
    assert truth.compare(known)[0] == ("dns.status", 2, Counter(ok=2), Counter(ok=2))
    known[names[0]]["labels"]["dns.status"] = "nxdomain"
    assert truth.compare(known)[0][2:] == (Counter(ok=1, nxdomain=1), Counter(ok=2))
