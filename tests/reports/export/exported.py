"""Makes small scans without a network, and reads an export as its users do."""

import io
from pathlib import Path

import duckdb
from django.core.management import call_command
from django.utils import timezone

from scans import observations
from scans.observations import NewObservation
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import Asset, ContentFacts, Route, WebFacts
from tests.retention import store


def export(place, *options):
    out = io.StringIO()
    call_command("export", str(place), *options, stdout=out)
    return out.getvalue()


def query(folder, sql):
    """Through the generated definitions."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        wanted = (Path(folder) / "_definitions/duckdb.sql").read_text().split(";\n\n")
        for statement in wanted[:-1]:
            if statement.partition(" VIEW ")[2].split()[0] in sql:
                database.execute(statement)
        return database.execute(sql).fetchall()


def names(folder, table):
    return [name for (name,) in query(folder, f"SELECT domain FROM {table} ORDER BY domain")]


def data_files(folder):
    return {str(path.relative_to(folder)): path.stat().st_ino for path in Path(folder).rglob("*.parquet")}


def observe(name, at=None, kinds=("dns", "smtp", "web", "content", "labels"), **data):
    facts = {
        "dns": DnsFacts("ok", {"TXT": Answer("ok", (f"text of {name}",))}),
        "smtp": SmtpFacts("absent"),
        "web": WebFacts((Route((f"http://{name}/",), "no_reply"),)),
        "content": ContentFacts(assets=(Asset(f"http://{name}/logo.png", "reply", 200),)),
        "labels": {"labels": {"web.status": "ok"}, "findings": [], "classifiers": {"web_status": 1}},
    } | data
    at = at or timezone.now()
    rows = [NewObservation(store.domain(name).pk, at, kind, facts[kind]) for kind in kinds]
    observations.prepare_partitions(rows)
    observations.store_observations(rows)
