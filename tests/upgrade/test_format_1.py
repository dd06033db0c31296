"""What users stored with the first release opens whole, on both databases.

The archives in format_1/ were written by that release, and `seen.json` in each is what it showed of its own data.
Never regenerate them to make a test pass. When a table is renamed, say so in RENAMED_TABLES.
"""

import json
import pickle
import sqlite3
import subprocess
import sys
import tarfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import time_machine
from django.db import connection

from demo.practice import PracticeDomain, PracticeZone, html
from demo.practice.settings import settings_for
from tests.support.clock import OFFSET
from tests.support.installation import Installation
from tests.support.servers import program
from tests.upgrade import user_view
from tests.upgrade.sqlite_schema import sqlite_schema

ARCHIVES = Path(__file__).parent / "format_1"
_DESK = "case caseevent casetrait disclosure evidence evidencepage fault feed feedentry notice noticesettings"
_DESK += " noticetemplate pagetraits recipient registrar report"
# The released name, and today's.
RENAMED_TABLES = {f"classification_{model}": f"abuse_{model}" for model in _DESK.split()}
RENAMED_TABLES |= {f"scans_{model}": f"core_{model}" for model in ("alarm", "auditentry", "token")}
# Migrations and new defaults add rows to these.
GROWING_TABLES = {
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "classification_caseevent",
    "classification_noticetemplate",
    "classification_threshold",
    "django_content_type",
    "django_migrations",
}
MERGED_TABLES = {"classification_case", "classification_casetrait", "classification_evidence"}  # see the cases' test
RETIRED_TASKS = {"Check that port 25 is open on the way out"}  # the scans now notice that themselves
CHANGED_BY_LOOKING = {"counted_at"}
OPEN_ERASURE, ERASED_TODAY = "slowmiles.test", "harbour-joinery.test"
REPORTED_REQUESTS = Counter({"riverside-florist.test": 1, "village-chess-club.test": 2})
HALF_SCANNED = {"held.test": "Held page", "waiting.test": "Slow but sure"}
SECRETS = """
import json
from abuse.models import Feed, Recipient
from scans.models import Source
fields = [(Feed, "address"), (Source, "address"), (Source, "header"), (Recipient, "secret")]
found = []
for model, field in fields:
    for row in model.objects.all():
        found.append({"stored": vars(row)[field], "read": getattr(row, field)})
print(json.dumps(found))
"""


def unpack(installation, database):
    """Restores the backup, as an admin would on another machine."""
    folder = installation.folder
    with tarfile.open(ARCHIVES / f"{database}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    move_export = f"UPDATE reports_exporttarget SET location = '{folder.resolve() / 'export'}'"
    if database == "sqlite":
        installation.env.pop("ZONEWATCH_DATABASE_URL", None)
        with closing(sqlite3.connect(installation.home / "zonewatch.sqlite3")) as restored, restored:
            restored.execute(move_export)
    else:
        psql = [program("psql"), "-X", "-v", "ON_ERROR_STOP=1", installation.env["ZONEWATCH_DATABASE_URL"]]
        subprocess.run([*psql, "-f", folder / "dump.sql"], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([*psql, "-c", move_export], check=True, stdout=subprocess.DEVNULL)
    installation.env["ZONEWATCH_HOST_NAME"] = "crawler.registry.test"
    return json.loads((folder / "seen.json").read_text())


def look(installation, released):
    command = [sys.executable, "-m", user_view.__name__, released["token"], *released["records"]]
    done = subprocess.run(command, env=installation.env, cwd=installation.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def go_on_working(installation, zone):
    """Uses today's commands on the old data, in an order in which none hides what the next must find."""
    settings = installation.folder / "practice.pickle"
    settings.write_bytes(pickle.dumps(settings_for(zone)))
    installation.env["TEST_PRACTICE_SETTINGS"] = str(settings)
    installation.program = [sys.executable, "-m", "tests.support.practice_program"]
    export, download = installation.folder / "export", installation.folder / "download.zip"
    after = SimpleNamespace()
    after.reclassify = installation.run("reclassify")
    after.tick = installation.run("tick")
    after.records = {
        name: json.loads(installation.run("show", name, "--json").stdout)
        for name in (*HALF_SCANNED, "lapsed-ledgers.test", "paypal-account-verify.test")
    }
    installation.run("export", export)
    after.exported = user_view.exported_rows(export)
    installation.run("erase", ERASED_TODAY, "--download", download)
    after.downloaded = user_view.downloaded_content(download)
    after.exported_after_erasure = user_view.exported_rows(export)
    return after


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.full)])
def upgrade(request, tmp_path_factory):
    """What the release saw, what today's code sees a minute later, and what came of going on with it."""
    slow_site = {"/": html("Slow but sure")}
    with closing(Installation(tmp_path_factory.mktemp("upgrade"))) as installation:
        released = unpack(installation, request.param)
        offset = released["at"] + 60 - time.time()
        installation.env[OFFSET] = str(offset)
        if request.param == "postgresql":
            refused = installation.run("domains", expect=1)
            assert "run `zonewatch migrate`" in refused.stderr
            installation.run("migrate")
        today = look(installation, released)
        secrets = json.loads(installation.run("shell", "--no-imports", "-c", SECRETS).stdout)
        with (
            time_machine.travel(time.time() + offset),
            PracticeZone([PracticeDomain("waiting.test", pages=slow_site), PracticeDomain("held.test")]) as zone,
        ):
            after = go_on_working(installation, zone)
        after.secrets = secrets
        after.database = installation.home / "zonewatch.sqlite3" if request.param == "sqlite" else None
    return SimpleNamespace(released=released, today=today, after=after)


def losses(old, new, path=""):
    """Where `new` does not hold what `old` did. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{path}/{key} is gone" for key in old.keys() - new.keys())
        for key in old.keys() & new.keys() - CHANGED_BY_LOOKING:
            yield from losses(old[key], new[key], f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{path}/{place}")
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


def test_no_row_is_lost_or_doubled(upgrade):
    for table, count in upgrade.released["rows"].items():
        if table in MERGED_TABLES:
            continue
        found = upgrade.today["rows"].get(RENAMED_TABLES.get(table, table), 0)
        count -= len(RETIRED_TASKS) if table == "django_celery_beat_periodictask" else 0
        assert found >= count if table in GROWING_TABLES else found == count, table


def test_a_new_sqlite_database_has_the_schema_of_an_upgraded_one(upgrade, db):
    """A new one is made from the models, so on SQLite a migration may make nothing that they do not describe."""
    if not upgrade.after.database or connection.vendor != "sqlite":
        pytest.skip("PostgreSQL is always set up by the migrations")
    assert sqlite_schema(connection.settings_dict["NAME"]) == sqlite_schema(upgrade.after.database)


@pytest.mark.parametrize("subject", ["domains", "records", "api", "tokens", "rights", "statistics"])
def test_users_see_what_the_release_showed(upgrade, subject):
    assert upgrade.released[subject]
    assert list(losses(upgrade.released[subject], upgrade.today[subject])) == []


def test_the_admin_opens_and_shows_what_people_entered(upgrade):
    pages = upgrade.today["admin"]
    assert {path: page["status"] for path, page in pages.items() if page["status"] != 200} == {}
    text = " ".join(page["text"] for page in pages.values())
    entered = ["Key accounts", "Mrs Oak", "A small hoster", "Veldermeer Bank", "Partner feed", "abuse@birch.test"]
    entered += ["National CSIRT", "Night desk", "notebook", "Ticket 4711", "The practice registry"]
    entered += ["incident handed over", "riverside-florist.test", "paypal-account-verify.test"]
    assert [words for words in entered if words not in text] == []


def test_released_secrets_are_encrypted_and_still_read(upgrade):
    secrets = [each for each in upgrade.after.secrets if each["read"]]
    assert {"s", "feed.txt"} <= {Path(each["read"]).name for each in secrets}
    assert all(each["stored"].startswith("fernet:") for each in secrets)


def test_the_default_faults_follow_todays(upgrade):
    ticked = {value for page in upgrade.today["admin"].values() for value in page["ticked"]}
    assert {"dns.lame_server", "dnssec.bad_signature"} <= ticked


def test_periodic_tasks_keep_their_edits_and_name_tasks_that_exist(upgrade):
    tasks = upgrade.today["periodic_tasks"]
    kept = {name: task for name, task in upgrade.released["periodic_tasks"].items() if name not in RETIRED_TASKS}
    assert list(losses(kept, tasks)) == []
    assert "every 47 minutes" in {task["every"] for task in tasks.values()}
    assert all(task["known"] for task in tasks.values())


def test_old_scans_are_judged_again(upgrade):
    assert f"Judged {len(upgrade.released['records'])} again" in upgrade.after.reclassify.stdout
    assert upgrade.after.reclassify.stderr == ""
    lapsed, phishing = (upgrade.after.records[f"{name}.test"] for name in ("lapsed-ledgers", "paypal-account-verify"))
    assert lapsed["labels"]["dns.dnssec"] == "bogus"
    assert phishing["labels"]["abuse.phishing"] is True
    for record in (lapsed, phishing):
        assert [name for name, result in record["classifiers"].items() if result["status"] == "failed"] == []


def test_a_half_done_scan_is_finished(upgrade):
    assert "Traceback" not in upgrade.after.tick.stderr
    for name, title in HALF_SCANNED.items():
        record = upgrade.after.records[name]
        assert (record["labels"]["web.status"], record["labels"]["web.title"]) == ("ok", title)
        assert {record["scans"][kind]["status"] for kind in ("dns", "smtp", "web", "content")} == {"done"}


def test_the_export_goes_on_in_the_same_folder(upgrade):
    before, after = upgrade.released["exported"], upgrade.after.exported
    for table, names in before.items():
        kept = [name for name in names if name and name != OPEN_ERASURE]
        if table == "http_exchanges":  # the last hours are written again, without the requests for reported URLs
            kept = list((Counter(kept) - REPORTED_REQUESTS).elements())
        assert sorted(name for name in after[table] if name in kept) == sorted(kept), table
    assert HALF_SCANNED.keys() <= set(after["dns_scans"])


def test_an_open_erasure_is_finished(upgrade):
    assert OPEN_ERASURE in upgrade.released["exported"]["dns_scans"]
    assert [table for table, names in upgrade.after.exported.items() if OPEN_ERASURE in names] == []


def test_stored_pages_are_read_and_erased(upgrade):
    assert upgrade.released["downloaded"]
    assert upgrade.after.downloaded == upgrade.released["downloaded"]
    assert [table for table, names in upgrade.after.exported_after_erasure.items() if ERASED_TODAY in names] == []


def test_a_domains_cases_are_merged_and_none_is_lost(upgrade):
    rows = upgrade.today["rows"]
    assert rows["abuse_mergedcase"] > 0
    assert rows["abuse_case"] + rows["abuse_mergedcase"] == upgrade.released["rows"]["classification_case"]
    assert rows["abuse_evidence"] == rows["abuse_case"]
