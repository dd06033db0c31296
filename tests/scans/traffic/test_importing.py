import io
from datetime import date, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from core.models import Alarm
from scans.models import Limit, QueryWeek, TrafficSource
from scans.traffic.patterns import find_burst, queries_if_much_visited
from scans.traffic.sources import import_due_sources
from scans.traffic.weeks import daily_queries


def ago(days):
    return timezone.now().date() - timedelta(days)


def table(*rows):
    return "domain,day,queries\n" + "".join(f"{name},{ago(age)},{count}\n" for name, age, count in rows)


def traffic(*arguments):
    output = io.StringIO()
    call_command("traffic", *map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue().strip()


def test_rows_add_up_and_a_later_import_replaces_only_its_days(add_domains, tmp_path):
    [shop] = add_domains("shop.test")
    first, second = tmp_path / "1.csv", tmp_path / "2.csv"
    first.write_text(table(("shop.test", 1, 5), ("shop.test", 2, 7), ("other.test", 1, 1), ("shop.test", 200, 1)))
    second.write_text(table(("SHOP.test", 1, 6), ("shop.test", -2, 1), ("shop.test", 1, "many")))
    for _ in range(2):
        assert traffic(first, second) == (
            "2 daily counts stored; left out: 1 for names that have not been imported, 1 too old to keep, "
            "1 dated in the future; bad rows: 1"
        )
        assert daily_queries([shop.pk]) == {shop.pk: {ago(2): 7, ago(1): 11}}
    traffic(second)
    assert daily_queries([shop.pk]) == {shop.pk: {ago(2): 7, ago(1): 6}}


def test_an_unreadable_file_changes_nothing(add_domains, tmp_path):
    add_domains("shop.test")
    (tmp_path / "good.csv").write_text(table(("shop.test", 1, 5)))
    with pytest.raises(CommandError, match=r"missing\.csv: It cannot be read.*Nothing was changed"):
        traffic(tmp_path / "good.csv", tmp_path / "missing.csv")
    assert not QueryWeek.objects.exists()


def test_a_scheduled_source_is_added_fetched_and_fails_aloud(admin_client, add_domains, list_server):
    [shop] = add_domains("shop.test")
    list_server.replies["/counts"] = table(("shop.test", 1, 5), ("bad name", 1, 5)).encode()
    form = {"name": "ENTRADA", "address": f"{list_server.url}/counts", "every_minutes": 1440, "enabled": "on"}
    assert admin_client.post("/admin/scans/trafficsource/add/", form).status_code == 302
    import_due_sources(use_network=True)
    assert daily_queries([shop.pk]) == {shop.pk: {ago(1): 5}}
    page = admin_client.get(f"/admin/scans/trafficsource/{TrafficSource.objects.get().pk}/change/").text
    assert "1 daily count stored. Bad rows: 1, the first on line 3." in page

    list_server.replies["/counts"] = b"<html>Log in</html>"
    TrafficSource.objects.update(due_at=timezone.now())
    import_due_sources(use_network=True)
    assert "needs a header" in TrafficSource.objects.get().error and Alarm.objects.exists()


@pytest.mark.full
def test_counts_from_postgresql(add_domains):
    [shop] = add_domains("shop.test")
    address = "postgresql://{USER}:{PASSWORD}@/{NAME}?host={HOST}&port={PORT}".format(**connection.settings_dict)
    query = (
        f"SELECT date '{ago(1)}' AS day, sum(n::bigint) AS queries, 'shop.test' AS domain FROM generate_series(1, 4) n"
    )
    assert traffic("--database", address, "--query", query) == "1 daily count stored"
    assert daily_queries([shop.pk]) == {shop.pk: {ago(1): 10}}


def test_the_domains_page_charts_them_for_those_who_may_see_them(client_of, add_domains, queried):
    [shop] = add_domains("shop.test")
    queried("shop.test", 20_000, 0, 31_000)
    url = f"/admin/scans/domain/{shop.pk}/change/"
    card = client_of("researcher").get(url).text.partition('id="queries"')[2].partition("</section>")[0]
    assert card.count("<rect") == 3 and "Usually <b>20,000</b>" in card and "much visited" in card
    assert 'id="queries"' not in client_of("scans.view_domain").get(url).text


def test_expired_weeks_are_not_served_and_purge_and_erasure_remove_them(add_domains, queried):
    shop, other = add_domains("shop.test", "other.test")
    queried("shop.test", *[5] * 60)
    queried("other.test", 5)
    Limit.objects.create(data_class="dns", days=30)
    assert ago(30) <= min(daily_queries([shop.pk])[shop.pk]) <= ago(23)
    call_command("purge", stdout=io.StringIO())
    assert QueryWeek.objects.earliest("starts_at").starts_at.date() >= ago(30)
    call_command("erase", "shop.test", stdout=io.StringIO())
    assert set(QueryWeek.objects.values_list("domain", flat=True)) == {other.pk}


@pytest.mark.parametrize(
    ("counts", "usual"), [([12_000] * 9, 12_000), ([10, 10, 900_000], None), ([50_000] * 20 + [3] * 7, None)]
)
def test_much_visited_goes_by_a_usual_recent_day(add_domains, queried, counts, usual):
    [shop] = add_domains("shop.test")
    queried("shop.test", *counts)
    assert queries_if_much_visited(shop.pk) == usual


@pytest.mark.parametrize(
    ("by_age", "burst"),
    [
        ({0: 20, 1: 4000, 2: 900}, (4000, 1)),
        ({-2: 3, 0: 600}, (600, 0)),
        ({0: 20, 1: 90}, None),
        ({0: 20, 12: 4000}, None),
        ({-2: 3000, -1: 3500, 1: 4000}, None),
    ],
)
def test_a_burst_is_new_traffic_in_the_first_week(by_age, burst):
    registered = date(2026, 3, 2)
    assert find_burst({registered + timedelta(age): count for age, count in by_age.items()}, registered) == burst
