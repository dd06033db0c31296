"""`www.` rows, and the full list of an import's bad rows."""

from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone

from scans.importers import uploads
from scans.importers.importing import new_import, run_import
from scans.models import BadRow, Domain, Zone

pytestmark = pytest.mark.django_db


def imported(text, zone=""):
    return run_import(new_import("names", "admin", zone=zone), BytesIO(text.encode()))


def domains():
    return sorted(Domain.objects.values_list("name", flat=True))


@pytest.mark.parametrize("zone", ["", "test"])
def test_a_www_row_stands_for_its_domain_and_makes_no_zone(zone):
    record = imported("domain,registrar\nshop.test,Acme\nWWW.shop.test,\nwww.other.test,\nwww.test,\n", zone)
    assert domains() == ["other.test", "shop.test", "www.test"]
    assert [each.name for each in Zone.objects.all()] == ["test"]
    assert Domain.objects.get(name="shop.test").registrar == "Acme"
    assert record.notes == ['Rows that were read without their "www.": 2.']


def test_www_is_a_domain_where_it_can_be_registered():
    imported("www.co.test\n", "co.test")
    imported("www.co.test\nwww.co.uk\n")
    imported("www.shop.example. 60 IN NS ns.example.\n")
    assert domains() == ["www.co.test", "www.co.uk", "www.shop.example"]


def test_every_bad_row_can_be_seen_until_the_content_limit(admin_client, api_client_of, time_machine):
    record = imported("a.test\n" + "".join(f"bad_{number}.test\n" for number in range(250)))
    page = f"/admin/scans/import/{record.pk}/change/"
    assert "bad_249.test" not in admin_client.get(page).text
    assert "bad_249.test" in admin_client.get(f"{page}?page=3").text
    lines = admin_client.get(f"{page}?_csv").getvalue().decode("utf-8-sig").splitlines()
    assert len(lines) == 251 and lines[-1].startswith('251,"""bad_249.test')
    api = api_client_of("admin")
    items = api.get(f"/api/v1/imports/{record.pk}/bad-rows?limit=1000").json()["items"]
    assert [item["line"] for item in items] == list(range(2, 252))

    BadRow.objects.update(found_at=timezone.now() - timedelta(days=32))
    assert "bad_249.test" not in admin_client.get(f"{page}?page=3").text
    assert api.get(f"/api/v1/imports/{record.pk}/bad-rows").json()["items"] == []


def test_a_confirmed_import_lists_its_bad_rows_once(load, content_store):
    load([f"n{number}.test" for number in range(30)], "test")
    record = uploads.submit(BytesIO(b"n1.test\nb_d.test\n"), "cut.txt", "admin", zone="test")
    uploads.run_stored(record.pk)
    assert uploads.confirm(record, "admin")
    uploads.run_stored(record.pk)
    assert record.all_bad_rows.get().line == 2
