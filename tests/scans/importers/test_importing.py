import gzip
import io
import sqlite3
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from abuse.models import Report
from classification.models import Profile
from core.models import AuditEntry
from scans.events import registered_again
from scans.importers.importing import new_import, run_import
from scans.models import Domain, Import, Zone

MANY = [f"n{number}.test" for number in range(200)]


def get(name):
    return Domain.objects.get(name=name)


def active():
    return set(Domain.objects.filter(active=True).values_list("name", flat=True))


def everything():
    return list(Domain.objects.order_by("id").values()), list(Zone.objects.order_by("id").values())


def ago(days):
    return (timezone.now() - timedelta(days=days)).replace(microsecond=0)


def table(*rows):
    return "domain,registered,registrar,status,contact\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def give_a_past(name):
    now = timezone.now()
    Domain.objects.filter(name=name).update(reported_at=now, history="{}", due_at=None)
    Profile.objects.create(domain=get(name), scanned_at=now, oldest_at=now, labels={"abuse.flagged": True})
    Report.objects.create(domain=get(name), source="someone")


def assert_inherits_nothing(name):
    domain = get(name)
    assert (domain.contact, domain.status, domain.history, domain.reported_at) == ("", "", "", None)
    assert domain.active and domain.due_at
    assert not Profile.objects.filter(domain=domain).exists()
    report = domain.reports.get()
    assert report.verified_at and report.dispatched_at


def test_a_list_adds_names_under_their_parents_and_removes_none(load):
    load(["old.test"])
    record = load("a.test\nA.test\nb.co.example\nbad_\n")
    assert (record.state, record.summary) == ("done", "2 names: 2 added, 1 bad row")
    assert Import.objects.get(pk=record.pk).bad_rows == [[4, "\"bad_\": it holds '_'"]]
    assert active() == {"old.test", "a.test", "b.co.example"}
    domain = get("b.co.example")
    assert (domain.zone.name, domain.new_at) == ("co.example", None)
    assert AuditEntry.objects.filter(actor="tester", action="import").count() == 2


def test_imported_names_are_due_at_once_in_random_order(load):
    load(MANY)
    domains = list(Domain.objects.filter(due_at__lte=timezone.now()).order_by("due_at", "pk"))
    assert len(domains) == len(MANY)
    assert domains != sorted(domains, key=lambda each: each.pk)
    assert all(timedelta(0) <= each.added_at - each.due_at <= timedelta(hours=1) for each in domains)
    assert domains[-1].due_at - domains[0].due_at > timedelta(minutes=30)


@pytest.mark.parametrize("zone", ["", "test"])
def test_at_first_only_a_recent_date_makes_a_name_new(load, zone):
    recent = ago(3)
    record = load(table(["a.test", recent], ["b.test", ago(40)], ["c.test"], ["d.test", ago(-9)]), zone)
    assert [get(f"{label}.test").new_at for label in "abcd"] == [recent, None, None, get("d.test").added_at]
    assert record.new == 2


def test_a_whole_zone_is_compared_with_the_last(load):
    load(["other.example"])
    load(table(["a.test"], ["b.test", "", "Reg", "ok", "b@x.test"]), "test")
    give_a_past("b.test")
    dated = ago(2)
    assert load(table(["a.test"], ["c.test"], ["d.test", dated]), "test").summary == "3 names: 2 added, 2 new, 1 gone"
    gone = get("b.test")
    assert (gone.active, gone.due_at, gone.cancelled_at) == (False, None, get("c.test").new_at)
    assert get("d.test").new_at == dated

    Domain.objects.filter(name="b.test").update(cancelled_at=ago(31))
    assert load(["a.test", "b.test", "c.test", "d.test"], "test").summary == "4 names: 0 added, 1 delegated again"
    assert_inherits_nothing("b.test")
    assert get("b.test").redelegated_at and not get("b.test").registrar
    assert get("other.example").active


@pytest.mark.parametrize(
    ("days_gone", "status", "registered", "is_same"),
    [
        (3, "ok", None, True),
        (90, "serverHold", None, True),
        (90, "ok", 400, True),
        (90, "ok", 900, True),  # an old row, about a former holder
        (90, "ok", None, False),
        (3, "serverHold", 1, False),
    ],
)
def test_a_name_that_returns_with_its_registration_keeps_its_holder(load, days_gone, status, registered, is_same):
    load(table(["a.test"], ["b.test", ago(400), "Reg", status, "b@x.test"]), "test")
    give_a_past("b.test")
    load(["a.test"], "test")
    Domain.objects.filter(name="b.test").update(cancelled_at=ago(days_gone))
    record = load(table(["a.test"], ["b.test", ago(registered)] if registered else ["b.test"]), "test")
    back = get("b.test")
    assert (record.redelegated, record.updated, back.active) == (1, 0, True)
    assert back.redelegated_at > ago(1) and back.due_at <= ago(0)
    if is_same:
        assert (back.registrar, back.contact, back.registered_at.date()) == ("Reg", "b@x.test", ago(400).date())
        assert Profile.objects.filter(domain=back).exists() and back.reported_at
    else:
        assert_inherits_nothing("b.test")


def test_the_same_file_again_changes_no_domain(load):
    content = table(["a.test", ago(3), "Back\\slash", "ok", "a@x.test"], ["b.test"])
    load(content, "test")
    Domain.objects.update(due_at=ago(-5))
    before = everything()[0]
    assert load(content, "test").summary == "2 names: 0 added"
    assert everything()[0] == before
    assert get("a.test").registrar == "Back\\slash"


def test_a_clearly_later_date_is_a_new_holder(load):
    first, again = ago(400), ago(1)
    load(table(["a.test", first, "Old", "ok", "a@x.test"], ["b.test", first, "Old", "ok", "b@x.test"]))
    give_a_past("a.test")
    give_a_past("b.test")
    assert load(table(["a.test", again, "New"], ["b.test", first + timedelta(hours=30)])).registered_again == 1
    assert_inherits_nothing("a.test")
    assert (get("a.test").registrar, get("a.test").new_at, get("a.test").redelegated_at) == ("New", again, None)
    assert get("b.test").contact == "b@x.test"
    assert Profile.objects.get().domain.name == "b.test"

    record = load(table(["a.test", first, "Old", "ok", "a@x.test"]))
    assert (get("a.test").contact, get("a.test").registered_at) == ("", again)
    assert "former holder" in record.notes[0]


def test_of_repeated_rows_the_latest_registration_holds(load):
    load(table(["a.test", ago(5), "New"], ["a.test", ago(900), "Old", "", "old@x.test"], ["a.test"]))
    assert (get("a.test").registrar, get("a.test").contact) == ("New", "")


def test_only_a_change_that_may_alter_the_category_makes_a_domain_due(load):
    load(table(*([name, "", "Reg", "ok", "a@x.test"] for name in ("a.test", "b.test", "c.test"))))
    later, recent = ago(-5), ago(2)
    Domain.objects.update(due_at=later)
    assert load(table(["a.test", "", "Other"], ["b.test", "", "", "hold"], ["c.test", recent])).updated == 3
    assert get("a.test").due_at < later == get("b.test").due_at
    assert (get("b.test").registrar, get("b.test").status, get("b.test").contact) == ("Reg", "hold", "a@x.test")
    assert get("c.test").new_at == recent and get("c.test").due_at < later


def test_a_name_scanned_by_hand_is_adopted_with_its_past(load):
    Domain.objects.bulk_create([Domain(name="a.test", history="{}"), Domain(name="unlisted.test")])
    assert load(["a.test"], "test").added == 1
    assert (get("a.test").zone.name, get("a.test").history, get("a.test").new_at) == ("test", "{}", None)
    assert get("a.test").due_at and get("unlisted.test").active


def test_a_zones_file_covers_lower_zones_unless_they_have_their_own(load):
    load(["a.co.test", "b.co.test"], "co.test")
    load(["a.test", "co.test", "a.co.test", "x.org.test"], "test")
    assert load(["a.test", "co.test"], "test").gone == 1
    assert active() == {"a.test", "co.test", "a.co.test", "b.co.test"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([*MANY[:150], "fresh.sub.test"], "remove 50 of the zone's 200 names (25%)"),
        (gzip.compress("\n".join([*MANY, "fresh.sub.test", ""]).encode())[:-4], "truncated"),
        ("\n".join([*MANY, "fresh.sub.test", "cut.te"]), "truncated"),
    ],
    ids=["removal", "archive", "line"],
)
def test_a_doubtful_file_changes_nothing_until_it_is_confirmed(load, content, cause):
    load(MANY, "test")
    before = everything()
    refused = load(content, "test")
    assert refused.state == "refused" and cause in refused.message
    assert everything() == before
    assert load(content, "test", confirm=True).state == "done"
    assert "fresh.sub.test" in active()
    assert Import.objects.get(pk=refused.pk).state == "discarded"


def test_ordinary_churn_needs_no_confirming(load):
    load(MANY, "test")
    assert load(MANY[15:], "test").summary == "185 names: 0 added, 15 gone"


def test_a_column_of_export_dates_does_not_wipe_the_zone(load):
    load(table(*([name, ago(50)] for name in MANY)))
    assert "200 of 200 known names a later registration date" in load(table(*([name, ago(0)] for name in MANY))).message


@pytest.mark.parametrize("content", ["", "a.example\n", "$TTL 1\nx NS a.\n$INCLUDE x\n", gzip.compress(b"a.test")[:12]])
def test_an_unreadable_file_changes_nothing_even_if_confirmed(load, content):
    load(["a.test"], "test")
    before = everything()
    assert load(content, "test", confirm=True).state == "failed"
    assert everything() == before


def test_a_crash_while_applying_changes_nothing(load):
    load(["a.test", "b.test"], "test")
    load(["a.test"], "test")
    Domain.objects.filter(name="b.test").update(cancelled_at=ago(31))
    before = everything()

    def crash(**_):
        raise RuntimeError

    registered_again.connect(crash)
    try:
        with pytest.raises(RuntimeError):
            load(["b.test", "c.test"], "test")
    finally:
        registered_again.disconnect(crash)
    assert everything() == before
    assert Import.objects.latest("id").state == "failed"


def test_others_can_write_while_a_file_is_read(transactional_db):
    written = []

    def write_elsewhere(*_):
        if connection.vendor == "sqlite":
            other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0, isolation_level=None)
        else:
            other = connection.copy()
        other.cursor().execute("INSERT INTO scans_zone (name) VALUES ('elsewhere')")
        other.close()
        written.append(Zone.objects.count())

    content = "".join(f"n{number}.test\n" for number in range(5100)) + "bad_\n"
    assert run_import(new_import("names", "tester"), io.BytesIO(content.encode()), write_elsewhere).added == 5100
    assert written == [1]


def test_commands(db, tmp_path, capsys):
    path = tmp_path / "zone.txt"
    path.write_text("\n".join(["bücher.test", "bad name", *MANY]))
    call_command("import", path, "--zone", "TEST.")
    assert capsys.readouterr() == ("201 names: 201 added, 1 bad row\n", 'line 2: "bad name": it holds a space\n')
    path.write_text("bücher.test\nn0.test\n")
    with pytest.raises(CommandError, match=r"nothing was changed.*199 of.*--confirm"):
        call_command("import", path, "--zone", "test")
    call_command("import", path, "--zone", "test", "--confirm")
    capsys.readouterr()
    call_command("domains")
    assert capsys.readouterr().out == "n0.test\nxn--bcher-kva.test\n"


@pytest.mark.parametrize(
    ("arguments", "code"), [([], 1), (["--zone", ""], 2), (["--zone", "a b"], 2), (["--encoding", "hex"], 2)]
)
def test_exit_codes(db, tmp_path, arguments, code):
    with pytest.raises(CommandError) as raised:
        call_command("import", tmp_path / "missing", *arguments)
    assert raised.value.returncode == code
