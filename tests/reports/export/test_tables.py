"""What the files hold."""

import json
from dataclasses import dataclass
from datetime import date

import duckdb
import pyarrow.parquet as pq
import pytest
from django.utils import timezone

from classification import registry
from classification.registry import classifier, label_specs
from classification.results import label
from demo.practice import PracticeDomain, PracticeMail, html
from reports.export import parquet
from reports.export.writing import all_tables
from scans import observations, scan_types
from scans.models import Domain
from scans.observations import NewObservation
from scans.probes.dns.facts import DnsFacts
from scans.scan_types import DataClass, ScanType
from tests.reports.export.exported import export, names, observe, query
from tests.retention import store
from tests.retention.store import ago


def test_duckdb_reads_real_scans(scanner, practice, folder):
    page = html("A secret title", '<img src="/logo.png">')
    practice.add(
        PracticeDomain("shop.test", dnssec="signed", mail=[PracticeMail()], pages={"/": page, "/logo.png": b"PNG"}),
        PracticeDomain("old.test", cert="expired", delegation="half_lame", records=['@ TXT "=1+1; DROP"']),
    )
    Domain.objects.filter(pk=store.domain("shop.test").pk).update(registrar="Acme", registered_at="2024-03-25T12:00Z")
    records = scanner.scan("shop.test", "old.test", "absent.test")

    assert "+3 rows" in export(folder)

    def rows(columns, table, where="domain = 'shop.test'"):
        return query(folder, f"SELECT DISTINCT {columns} FROM {table} WHERE {where} ORDER BY ALL")

    plain = [name for name, spec in label_specs().items() if not spec.quotes_page]
    for domain, *values in rows(", ".join(["domain", *plain]).replace(".", "_"), "labels", "true"):
        for name, value in zip(plain, values, strict=True):
            wanted = records[domain]["labels"].get(name)
            assert (json.loads(value) if isinstance(wanted, list | dict) else value) == wanted, name
    assert query(folder, "SELECT count(*) FROM labels WHERE web_status = 'ok'") == [(2,)]
    assert rows("zone, registrar, scan_date", "labels") == [("test", "Acme", timezone.now().date())]
    assert rows("epoch(registered_at)", "labels") == [(1711368000,)]
    assert rows("typeof(web_redirects), typeof(mail_starttls)", "labels") == [("BIGINT", "BOOLEAN")]
    found = {(name, each["code"]) for name, record in records.items() for each in record["findings"]}
    assert set(rows("domain, code", "findings", "true")) == found > {("old.test", "dns.lame_server")}
    texts = rows("domain, status, rdata", "dns_records", "record_type = 'TXT' AND purpose = 'domain'")
    assert {("old.test", "ok", "=1+1; DROP"), ("shop.test", "nodata", None)} <= set(texts)
    assert rows("status", "dns_scans", "domain = 'absent.test'") == [("nxdomain",)]
    assert rows("in_parent, in_zone, status", "name_servers") == [(True, True, "ok")]
    assert rows("domain", "name_servers", "status = 'lame'") == [("old.test",)]
    assert rows("code, starttls, tls_status", "mail_sessions", "port = 25") == [(220, True, "valid")]
    assert rows("certificate_sha256", "mail_sessions", "port = 25") == rows("sha256", "mail_certificates")
    assert rows("url, status, server", "http_exchanges", "main_page AND domain = 'shop.test'") == [
        ("http://shop.test/", 200, "nginx")
    ]
    assert rows("start_url, outcome", "web_routes", "main_page AND domain = 'shop.test'") == [
        ("http://shop.test/", "reply")
    ]
    assert rows("domain", "certificates", "not_after < collected_at") == [("old.test",)]
    assert ("http://shop.test/logo.png", 200) in rows("url, status", "assets")
    assert ("mail_server",) in rows("target_kind", "dns_relations") + rows("target_kind", "smtp_relations")
    assert rows("page_host, web_title", "page_quotes") == [("shop.test", "A secret title")]
    counted = "scope = 'all' AND measure = 'web.status' AND label_value = 'ok'"
    assert rows("domains", "daily_counts", counted) == [(2,)]

    dictionary = (folder / "_definitions/dictionary.md").read_text()
    for path in folder.rglob("*.parquet"):
        file = pq.ParquetFile(path)
        everything = str(file.read().to_pylist())
        assert "holder@" not in everything and ("A secret title" in everything) == ("page_quotes" in path.parts)
        assert all(f"| `{name}` |" in dictionary for name in file.schema.names)
        types = {str(field.type) for field in file.schema_arrow}
        assert types <= {"string", "bool", "int64", "double", "timestamp[us, tz=UTC]"}
        column = file.metadata.row_group(0).column(0)
        assert column.compression == "SNAPPY" and "RLE_DICTIONARY" not in column.encodings


def test_an_empty_export_has_every_table_in_every_dialect(folder):
    export(folder)
    for table in all_tables():
        assert query(folder, f"SELECT count(scan_date) FROM {table.name}") == [(0,)]
        for engine in ("spark", "impala", "trino"):
            kind = "VIEW" if engine == "impala" else "TABLE"
            assert f"{kind} zonewatch.{table.name} (" in (folder / f"_definitions/{engine}.sql").read_text()
    assert "it\\'s an [export]/labels'" in (folder / "_definitions/impala.sql").read_text()


def test_impala_gets_times_that_no_session_zone_moves(folder):
    at = ago(hours=1)
    observe("a.test", at)
    export(folder)
    script = (folder / "_definitions/impala.sql").read_text()
    assert "` TIMESTAMP" not in script and "`collected_at` BIGINT" in script
    view = script.partition("CREATE VIEW zonewatch.labels (")[2].partition("\nAS ")[2].partition(";")[0]
    # DuckDB stands in, and is given the numbers that Impala reads from a column declared as BIGINT.
    rows = pq.read_table(folder / "labels")
    for name in ("collected_at", "registered_at"):
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].cast("int64"))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("CREATE MACRO unix_micros_to_utc_timestamp(micros) AS make_timestamp(micros)")
        database.register("files", rows)
        view = view.replace("`", '"').replace("zonewatch.labels_files", "files")
        found = database.execute(f"SELECT domain, collected_at FROM ({view})").fetchall()
    assert found == [("a.test", at.replace(tzinfo=None))]


def test_failures_and_odd_values_keep_their_row(folder):
    odd = {"web.hsts_max_age": 10**30, "web.redirects": "two", "web.hsts": 1, "abuse.phishing_score": 1}
    observe("odd.test", dns={"status": "from another version"}, labels={"labels": odd})
    observations.store_observations([NewObservation(store.domain("broke.test").pk, ago(), "smtp", None, "it crashed")])
    export(folder)
    columns = "web_hsts_max_age, web_redirects, web_hsts, abuse_phishing_score"
    assert query(folder, f"SELECT {columns} FROM labels") == [(None, None, None, 1.0)]
    assert "cannot read" in query(folder, "SELECT failure FROM dns_scans")[0][0]
    assert query(folder, "SELECT failure, mx FROM smtp_scans ORDER BY domain") == [
        ("it crashed", None),
        (None, "absent"),
    ]


@dataclass(frozen=True)
class SshFacts:
    banner: str
    port: int | None
    domain: bool
    keys: tuple[str, ...]


def test_a_plug_ins_facts_get_a_typed_table(folder, monkeypatch):
    ssh = ScanType("ssh", SshFacts, DataClass("ssh", "SSH banners"))
    monkeypatch.setitem(scan_types.scan_types(), "ssh", ssh)
    observe("a.test", kinds=["ssh"], ssh=SshFacts("OpenSSH", 22, True, ("rsa", "ed25519")))
    export(folder)
    found = query(folder, "SELECT domain, banner, port, domain_, keys ->> 1 FROM ssh_scans")
    assert found == [("a.test", "OpenSSH", 22, True, "ed25519")]


@pytest.mark.usefixtures("clock")
def test_columns_keep_their_place_and_type(folder, monkeypatch):
    built_in = dict(registry.classifiers())

    def export_with(annotation, value, day):
        @dataclass(frozen=True)
        class Answer:
            answer: annotation = label("aaa.answer", "Answer")  # noqa: RUF009

        def classify(dns: DnsFacts) -> Answer: ...

        monkeypatch.setattr(registry, "_registered", dict(built_in))
        if annotation:
            classifier("answer", version=1)(classify)
        observe("a.test", ago(hours=24 - 6 * day), ["labels"], labels={"labels": {"aaa.answer": value}})
        export(folder)
        return pq.read_schema(max(folder.glob("labels/*/*"))).names

    first = export_with(None, None, 1)
    assert export_with(int | None, 42, 2) == [*first, "aaa_answer"]
    assert export_with(str | None, "yes", 3) == [*first, "aaa_answer", "aaa_answer_as_string"]
    assert export_with(None, None, 4) == [*first, "aaa_answer", "aaa_answer_as_string"]
    found = query(folder, "SELECT aaa_answer, aaa_answer_as_string FROM labels ORDER BY collected_at")
    assert found == [(None, None), (42, None), (None, "yes"), (None, None)]


@pytest.mark.usefixtures("clock")
def test_rows_are_streamed_in_pages_and_row_groups(folder, monkeypatch):
    monkeypatch.setattr("reports.export.history.PAGE", 2)
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 1)
    for number in range(7):  # pages end both inside and between the scans of one moment
        observe(f"{6 - number}.test", ago(minutes=number % 2), ["dns"])
    export(folder)
    assert names(folder, "dns_records") == [f"{number}.test" for number in range(7)]
    assert pq.read_metadata(folder / f"dns_records/scan_date={date(2030, 1, 7)}/part-06.parquet").num_row_groups == 4
