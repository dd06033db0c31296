import io
import json
import zipfile
from datetime import UTC, date, datetime

import pytest
from django.db import connection

from retention.download import write_download
from retention.erasure import erase
from scans.importers.queries import export_query
from scans.importers.reading import read_names
from scans.importers.rows import Holder, Unreadable
from scans.models import Domain, Registration
from tests.scans.importers.test_large_and_odd_files import workbook

ANNA = Holder(
    "H-1",
    "Anna Bäck",
    "Bäck \\ Co",
    "SE",
    "+46812345678",
    "verified",
    "T-9",
    datetime(2031, 3, 25, tzinfo=UTC),
    datetime(2020, 1, 14, tzinfo=UTC),
)
CELLS = "a.test;H-1;Anna Bäck;Bäck \\ Co;se;+46.812345678;yes;T-9;25/03/2031;2020-01-14\n"
TITLES = "domain;holder_id;holder_name;organisation;country;phone;verification_status;tech_contact;expiry;deleted_at\n"


def read(text):
    bad = []
    return list(read_names(io.BytesIO(text.encode()), lambda *each: bad.append(each))), bad


def stored(name="a.test"):
    return Holder(*Registration.objects.values_list(*Holder._fields).get(domain__name=name))


@pytest.mark.parametrize(
    "titles",
    [
        TITLES,
        "Domain Name;Registry Registrant ID;Registrant Name;Registrant Organization;Registrant Country;"
        "Registrant Phone;Verified;Tech Email;Registry Expiry Date;Previous deletion\n",
        "fqdn;owner handle;name;org;cc;voice;KYC;tech-c;exDate;Last deleted\n",
    ],
)
def test_holder_columns_are_found_by_their_usual_titles(titles):
    [row], bad = read(titles + CELLS)
    assert (row.name, row.holder, bad) == ("a.test", ANNA, [])


def test_a_workbook_may_hold_the_holders_data_as_numbers_dates_and_truth_values():
    titles = ["Domain", "Holder ID", "Country", "Phone", "Verified", "Expires"]
    cells = ["a.test", 4711, "NA", 26461234567, True, date(2031, 2, 3)]
    [row] = read_names(io.BytesIO(workbook(Names={"A1": titles, "A2": cells})), pytest.fail)
    assert row.holder == Holder("4711", "", "", "NA", "26461234567", "verified", "", datetime(2031, 2, 3, tzinfo=UTC))


@pytest.mark.full
def test_a_query_may_give_the_holders_data_in_postgresqls_own_types(db):
    address = "postgresql://{USER}:{PASSWORD}@/{NAME}?host={HOST}&port={PORT}".format(**connection.settings_dict)
    query = """SELECT 'a.test' AS domain, 4711 AS holder_id, NULL AS holder_name, 'se'::char(3) AS country,
        46812345678 AS phone, false AS verified, date '2031-03-25' AS expires_at,
        timestamptz '2020-01-14 01:00+01' AS deleted_at"""
    export_query(address, query, result := io.BytesIO())
    [row] = read_names(io.BytesIO(result.getvalue()), pytest.fail)
    assert row.holder == Holder("4711", "", "", "SE", "46812345678", "unverified", "", ANNA.expires_at, ANNA.deleted_at)


def test_json_may_have_the_holder_as_an_object():
    holder = {"id": 17, "name": "Anna", "email": "a@x.test", "verified": False}
    [row], _ = read(json.dumps({"name": "a.test", "registrant": holder}))
    assert (row.contact, row.holder) == ("a@x.test", Holder("17", "Anna", verification="unverified"))


@pytest.mark.parametrize("phone", ["+31.201234567", "+31 (0)20 123 45 67", "0031-20-1234567 ext. 4", "'+31201234567"])
def test_a_phone_number_has_one_spelling(phone):
    [row], _ = read(f"domain,phone\na.test,{phone}\n")
    assert row.holder.holder_phone == "+31201234567"


def test_a_bad_or_withheld_value_costs_only_itself_and_a_phone_is_not_quoted():
    [row], bad = read("domain,holder,country,phone,expires\na.test,REDACTED FOR PRIVACY,nl,3.12E+10,soon\n")
    assert row.holder == Holder(holder_country="NL")
    assert [cause.partition(";")[0] for _, cause in bad] == [
        "the phone is not one whole phone number",
        '"soon" is not a date',
    ]


def test_all_date_columns_share_one_order():
    rows, bad = read("domain,created,expires\na.test,never,01/02/2031\nb.test,03/04/2024,04/25/2031\n")
    assert (rows[0].holder.expires_at.month, rows[1].registered_at.month, len(bad)) == (1, 3, 1)
    with pytest.raises(Unreadable, match='"01/02/2031" on line 2 could be day first'):
        read("domain,created,expires\na.test,2024-03-25,01/02/2031\n")


def test_a_list_of_labels_may_start_with_a_holder_title(load):
    assert load("phone\nshop\n", zone="test").names == 2


def test_an_import_stores_and_updates_holder_data_and_an_empty_cell_changes_nothing(load):
    load(TITLES + CELLS + "a.test\nb.test\n")
    assert (stored(), Registration.objects.count()) == (ANNA, 1)
    assert load(TITLES + CELLS).updated == load("a.test\n").updated == 0
    assert load("domain,holder id,verified\na.test,,failed\nb.test,H-2,\n").updated == 2
    assert (stored(), stored("b.test")) == (ANNA._replace(verification="failed"), Holder("H-2"))


def test_another_holder_id_is_a_new_holder_who_inherits_nothing(load):
    load("domain,created,holder id,phone,email\na.test,2024-03-25,H-1,+4681234567,anna@x.test\n")
    assert load("domain,created,holder id\na.test,2020-01-01,H-0\n").registered_again == 0  # a former holder
    assert stored().holder_id == "H-1"
    assert load("domain,created,holder id\na.test,2024-03-25,H-2\n").registered_again == 1
    assert (stored(), Domain.objects.get().contact) == (Holder("H-2"), "")
    load("domain,created\na.test,2025-03-25\n")
    assert not Registration.objects.exists()


def test_holder_data_is_downloaded_and_erased(load, content_store):
    load(TITLES + CELLS + CELLS.replace("a.test", "b.test"))
    domain = Domain.objects.get(name="a.test")
    write_download(domain, "officer", file := io.BytesIO())
    assert json.loads(zipfile.ZipFile(file).read("domain.json"))["holder_phone"] == ANNA.holder_phone
    erase(domain, "officer")
    assert Registration.objects.get().domain.name == "b.test"


def test_a_name_that_changes_hands_keeps_its_date_and_one_that_changes_registrar_its_holder(load):
    load("domain,created,registrar,holder id,email\na.test,2024-03-25,One,H-1,anna@x.test\n")
    moved = load("domain,registrar,holder id,email\na.test,Two,T-7,Anna@x.test\n")
    assert (moved.registered_again, stored().holder_id) == (0, "T-7")
    assert load("domain,holder id\na.test,T-8\n").registered_again == 1
    domain = Domain.objects.get()
    assert (domain.registered_at.year, domain.registrar, domain.contact) == (2024, "Two", "")
