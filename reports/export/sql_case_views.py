"""The SQL views of abuse cases. They have a schema of their own, so that no reader gets them by default."""

from collections.abc import Iterable, Mapping

from reports.export.cases import CASE_FIELDS, CASE_URLS, CASES, URL_FIELDS
from reports.export.sql_views import View, cutoff_of
from reports.export.tables import Column, Table

CASE_SCHEMA = "zonewatch_cases"
_HEAD = ("d.name", "c.id", "c.opened_at")
_SIGNALS = """(SELECT coalesce(jsonb_agg(DISTINCT s.name ORDER BY s.name), '[]')
    FROM abuse_casesignal s WHERE s.case_id = c.id)"""
_LASTING_URL = "CASE u.source WHEN 'crawl' THEN u.site ELSE u.url END"


def _fields(row: str, columns: Iterable[Column]) -> list[str]:
    return [f"nullif({row}.{each.name}, '')" if each.type == "string" else f"{row}.{each.name}" for each in columns]


def _view(table: Table, expressions: list[str], join: str = "") -> View:
    source = f"abuse_case c JOIN scans_domain d ON d.id = c.domain_id {join} WHERE c.opened_at >= {cutoff_of('web')}"
    return View(table.name, table.meaning, list(zip(table.columns, [*_HEAD, *expressions], strict=True)), source)


def case_views() -> Mapping[str, View]:
    cases = _view(CASES, [*_fields("c", CASE_FIELDS), _SIGNALS])
    urls = _view(CASE_URLS, [_LASTING_URL, *_fields("u", URL_FIELDS)], "JOIN abuse_caseurl u ON u.case_id = c.id")
    return {cases.name: cases, urls.name: urls}
