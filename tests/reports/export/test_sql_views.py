"""The SQL views, as their read-only role sees them."""

import io
import random
import re
import uuid
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection
from django.db.migrations import Migration
from psycopg2 import errors

from abuse import verdicts
from abuse.models import Case
from abuse.risk.scoring import score_again
from classification import profiles
from classification.runner import Result
from demo.practice import PracticeDomain, PracticeMail, html
from reports.counts.snapshots import take_snapshot
from reports.export.sql_case_views import CASE_SCHEMA
from reports.export.sql_views import SCHEMA, views
from reports.models import Relation, Tally
from retention.erasure import erase
from scans.limits import cutoffs
from scans.models import Domain, Limit
from scans.partitions import drop_partitions, partitions
from tests.reports.export.exported import observe
from tests.retention import store
from tests.retention.store import ago
from tests.scans.test_packing import site_facts
from tests.support.rescans import Rescan

MANUAL = (Path(__file__).parents[3] / "docs/export.md").read_text()


def as_owner(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def set_up(*arguments):
    call_command("reader", *arguments, stdout=(out := io.StringIO()))
    return dict(line.split(": ") for line in out.getvalue().splitlines() if ": " in line)


@pytest.fixture
def ask(transactional_db):
    role = f"reader_{uuid.uuid4().hex}"
    printed, server = set_up(role), connection.settings_dict
    login = {"dbname": printed["Database"], "user": printed["User"], "password": printed["Password"]}
    with closing(psycopg2.connect(host=server["HOST"], port=server["PORT"], **login)) as session:
        session.autocommit = True

        def ask(sql):
            with session.cursor() as cursor:
                cursor.execute(sql)
                return cursor.fetchall() if cursor.description else None

        ask.role = role
        yield ask
    as_owner(f"DROP SCHEMA {SCHEMA}, {CASE_SCHEMA} CASCADE; DROP OWNED BY {role}; DROP ROLE {role}")


@pytest.mark.full
def test_the_manuals_questions(ask, scanner, practice):
    blog = html("Blog", '<meta name="generator" content="WordPress 6.4.2"><p>Words about gardens.</p>')
    practice.add(
        PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()], pages={"/": blog}),
        PracticeDomain("old.test", cert="expired", delegation="half_lame"),
    )
    Domain.objects.filter(pk=store.domain("shop.test").pk).update(registrar="Acme")
    scanner.scan("shop.test", "old.test")
    score_again([Domain.objects.get(name="shop.test").pk])
    take_snapshot()

    questions = re.findall(r"```sql\n(.*?)```", MANUAL.partition("### Example questions")[2], re.S)
    signed, cms, findings, servers, trend, history, banners = map(ask, questions)

    assert ("Acme", 1, 100) in signed
    assert cms == [("6.4.2", 1)]
    assert ("dns.lame_server", 1) in findings
    assert servers[0][1] == 2
    assert sorted(row[1:] for row in trend) == [("expired", 1), ("valid", 1)]
    assert [row[1:] for row in history] == [("ok", "valid")]
    assert "Postfix" in banners[0][0]
    assert ask("SELECT web_title, mail_starttls FROM current_labels WHERE domain = 'shop.test'") == [("Blog", True)]
    for name in views():
        assert f"| `{name}` |" in MANUAL
        assert (rows := ask(f"SELECT * FROM {name}")) and "holder@" not in str(rows)


@pytest.mark.full
def test_expired_data_is_hidden(ask):
    old, limits = ago(days=366), [("dns", 10, 50), ("dns", 100, 5), ("smtp", 7, 1), ("smtp", 1, -1)]
    for data_class, days, since in limits:
        Limit.objects.create(data_class=data_class, days=days, starts_at=ago(days=since))
    wanted = cutoffs()
    assert {
        name: round((at - wanted[name]).total_seconds() / 60) for name, at in ask("TABLE cutoffs")
    } == dict.fromkeys(wanted, 0)

    observe("gone.test", old, labels={"findings": [{"code": "x"}]})
    observe("kept.test", ago(days=31), web={"text": "\0 \\u0000"})
    store.label(store.domain("gone.test"), old, "Title")
    store.label(kept := store.domain("kept.test"), ago(days=31), "Title")
    stale = {"dns_status": Result(1, "done", labels={"dns.status": "ok"})}
    current = profiles.merge(profiles.load([kept.pk], dict.fromkeys(wanted, old))[kept.pk], stale, old, [])
    current.findings.append(profiles.KeptFinding("x", "error", "", "dns_status"))
    profiles.save({kept.pk: current})
    Relation.objects.create(source="gone.test", data_class="web", first_seen=old, last_seen=old)
    Relation.objects.create(source="kept.test", data_class="web", first_seen=old, last_seen=ago())
    Tally.objects.create(day=old.date(), state="value", product="p", value="v", count=3, collected_at=old)

    assert ask("SELECT domain FROM labels") == [("kept.test",)]
    assert ask("SELECT scan_type, facts FROM observations") == [("web", {"text": "\ufffd \\u0000"})]
    assert ask("SELECT domain, web_status, web_title, dns_status FROM current_labels") == [
        ("kept.test", "ok", None, None)
    ]
    assert ask("TABLE findings") == ask("TABLE current_findings") == []
    assert ask("SELECT source, first_seen FROM relations") == [("kept.test", None)]
    assert ask("SELECT product, state, label_value, domains FROM daily_counts") == [(None, "other", None, 3)]


@pytest.mark.full
def test_each_rescan_has_its_own_facts_and_only_a_reported_one_is_cut(ask):
    rng = random.Random(2)
    scans = [Rescan(ago(days=days), rng).vary(site_facts()) | {"reported": []} for days in (21, 14, 7)]
    observe("a.test", ago(days=28), ["web"], web=scans[0] | {"reported": [{"urls": ["https://a.test/kit"]}]})
    for days, facts in zip((21, 14, 7), scans, strict=True):
        observe("a.test", ago(days=days), ["web"], web=facts)
    reported, *others = [facts for (facts,) in ask("SELECT facts FROM observations ORDER BY collected_at")]
    assert (reported["reported"], reported["exchanges"]) == ([], [])
    assert others == scans


@pytest.mark.full
def test_the_role_reads_only_the_views(ask):
    ask("SET default_transaction_read_only = off")
    for sql in ("SELECT contact FROM public.scans_domain", "TABLE public.auth_user", "CREATE TABLE notes ()"):
        with pytest.raises(errors.InsufficientPrivilege):
            ask(sql)
    assert "Password" not in set_up(ask.role) and "Password" in set_up(ask.role, "--new-password")
    for role, message in ((connection.settings_dict["USER"], "own tables"), ('a"b', "lower-case")):
        with pytest.raises(CommandError, match=message):
            set_up(role)


@pytest.mark.full
@pytest.mark.usefixtures("no_partitions")
def test_the_views_block_neither_a_migration_nor_a_purge(ask):
    observe("a.test")
    as_owner(f"CREATE VIEW {SCHEMA}.mine AS SELECT domain FROM {SCHEMA}.labels")
    arguments = {"verbosity": 0, "interactive": False, "db": "default", "plan": [(Migration("next", "scans"), False)]}
    emit_pre_migrate_signal(**arguments)
    as_owner("ALTER TABLE scans_domain ALTER registrar TYPE varchar(300)")
    as_owner("ALTER TABLE scans_domain ALTER registrar TYPE varchar(200)")
    with pytest.raises(errors.RaiseException, match="being upgraded"):
        ask("TABLE mine")
    emit_post_migrate_signal(apps=apps, **arguments)
    assert ask("TABLE mine") == [("a.test",)]
    assert drop_partitions(partitions()) == 5
    assert ask("TABLE mine") == []


if connection.vendor == "sqlite":

    @pytest.mark.django_db
    def test_sqlite_is_told_what_to_do_instead():
        with pytest.raises(CommandError, match="DuckDB"):
            set_up()


@pytest.mark.full
def test_cases_are_only_for_a_role_that_may_see_them(ask, scan_site, content_store):
    for name in ("a.test", "erased.test", "expired.test"):
        scan_site(name)
    verdicts.decide_domains(["a.test"], "confirmed", "analyst")
    Case.objects.filter(domain__name="expired.test").update(opened_at=ago(days=366))
    with pytest.raises(errors.InsufficientPrivilege):
        ask(f"SELECT * FROM {CASE_SCHEMA}.cases")

    set_up(ask.role, "--cases")
    erase(Domain.objects.get(name="erased.test"), "officer")

    assert CASE_SCHEMA in set_up(ask.role)["Cases"]
    assert ask("SELECT domain, abuse, outcome, signals FROM cases") == [("a.test", "phishing", None, ["phishing"])]
    assert ask("SELECT url, verdict FROM case_urls") == [("http://a.test/", "confirmed")]
    assert set_up(ask.role, "--no-cases")["Cases"] == "not shown"
    with pytest.raises(errors.InsufficientPrivilege):
        ask(f"SELECT * FROM {CASE_SCHEMA}.case_urls")
