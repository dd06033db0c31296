import csv
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from core.models import AuditEntry
from reports.counts.snapshots import take_snapshot
from reports.public.disclosure import GROUP, disclose, hold
from reports.public.editions import set_public

FORMS = ("/statistics/", "/statistics.csv", "/statistics.json")
SWITCH = "/admin/reports/publication/"


def published(client, measure, day=None):
    day = str(day or timezone.now().date())
    rows = client.get("/statistics.json").json()["figures"]
    return {r["value"] or r["state"]: r["domains"] for r in rows if (r["measure"], r["day"]) == (measure, day)}


@pytest.mark.django_db
def test_it_is_off_until_an_admin_turns_it_on(client, admin_client, client_of):
    assert [client.get(url).status_code for url in FORMS] == [404] * 3
    assert client_of("researcher").post(SWITCH, {"enabled": "yes"}).status_code == 403
    assert b"Turn on" in admin_client.get(SWITCH).content
    admin_client.post(SWITCH, {"enabled": "yes"})
    assert [client.get(url).status_code for url in FORMS] == [200] * 3
    assert b"too few domains" in client.get(FORMS[0]).content
    admin_client.post(SWITCH, {"enabled": "no"})
    assert [client.get(url).status_code for url in FORMS] == [404] * 3
    assert AuditEntry.objects.filter(action="open statistics").count() == 2


def test_only_known_words_and_large_groups_are_published_the_same_in_all_forms(labelled, client):
    known = {"dns.provider": "Cloudflare", "content.cms": "wordpress", "content.cms_version": "6.4.77"}
    foreign = {"dns.provider": "host.example", "web.server": "zq-box", "tls.issuer": "Zq Ltd", "web.title": "Zq"}
    labelled(32, known, registrar="Zq Names", findings=["tls.expired"])
    labelled(25, foreign)
    labelled(3, {"dns.provider": "Hetzner"}, findings=["dns.lame_server"])
    take_snapshot()
    set_public(True, "test")
    assert published(client, "dns.provider") == {"Cloudflare": 30, "other": 30}
    assert published(client, "findings")["tls.expired"] == 30
    for url in FORMS:
        text = client.get(url).content.decode().lower()
        assert [word for word in ("zq", ".example", ".test", "6.4.77", "hetzner", "lame") if word in text] == []
        assert client.get(f"{url}?registrar=Zq+Names&zone=1").content.decode().lower() == text
    as_json = [{key: str(value) for key, value in row.items()} for row in client.get(FORMS[2]).json()["figures"]]
    assert list(csv.DictReader(client.get(FORMS[1]).content.decode().splitlines())) == as_json
    on_page = html.fromstring(client.get(FORMS[0]).content).xpath("//td[@class='count']/text()")
    assert sorted(on_page) == sorted(row["domains"] for row in as_json if row["measure"] != "total")


def test_one_domain_shows_neither_between_days_nor_within_one(labelled, client, time_machine):
    labelled(24, {"abuse.flagged": False})
    labelled(9, {"abuse.flagged": True})
    take_snapshot()
    set_public(True, "test")
    first_day, before = timezone.now().date(), published(client, "abuse.flagged")
    for days in (0, 1):  # the 25th would round up
        time_machine.move_to(timezone.now() + timedelta(days))
        labelled(1, {"abuse.flagged": False})
        set_public(False, "test")
        take_snapshot()
        set_public(True, "test")
        assert published(client, "abuse.flagged") == before == {"false": 20}
    labelled(12, {"abuse.flagged": False})
    take_snapshot()
    assert published(client, "abuse.flagged")["false"] == 40
    take_snapshot(first_day)
    assert published(client, "abuse.flagged", first_day) == before


_COUNTS = st.fixed_dictionaries({key: st.integers(0, 45) for key in ("value:a", "value:b", "absent:")})


@given(st.lists(_COUNTS, min_size=1, max_size=6))
def test_whatever_changes_in_public_stands_for_a_whole_group(days):
    held, total, shown = {}, {}, {}
    for counts in days:
        counts_with_total = counts | {"total": sum(counts.values())}
        moves = [abs(count - (held | total).get(key, 0)) for key, count in counts_with_total.items()]
        held, total = hold(held, counts), hold(total, {"total": sum(counts.values())})
        now = disclose(held, total.get("total", 0))
        assert now == shown or max(moves) >= GROUP
        assert all(count >= GROUP and count % GROUP == 0 for count in now.values())
        assert all(abs(now.get(key, 0) - count) < 2 * GROUP for key, count in counts.items())
        shown = now
