"""The SQL views on PostgreSQL. Each hides what has expired by the database's own clock, and none shows a contact."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from classification.classifiers.abuse_registration_risk import SIGNAL as RISK_SIGNAL
from classification.classifiers.abuse_registration_risk import WITHHELD
from classification.reported_urls import ABOUT_ANOTHER_PAGE, HAS_REPORTED_ROUTE, REASONS
from classification.signals import abuse_signals
from classification.worst_page import ABOUT_REPORTED_PAGE
from reports.export.kinds import FINDINGS, LABELS_HEAD, LabelColumn, label_columns
from reports.export.risks import RISKS
from reports.export.sql_unpacking import outline, unpacked
from reports.export.summaries import COUNTS, RELATION_COLUMNS
from reports.export.tables import DOMAIN, SCAN, Column
from scans.limits import data_classes

SCHEMA = "zonewatch_views"
TYPES = {
    "string": "text",
    "json": "jsonb",
    "boolean": "boolean",
    "bigint": "bigint",
    "double": "double precision",
    "timestamp": "timestamp with time zone",
}


class View(NamedTuple):
    name: str
    meaning: str
    columns: list[tuple[Column, str]]  # each with its expression
    source: str


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def cutoff_of(data_class: str) -> str:
    return f"(SELECT cutoff FROM {SCHEMA}.cutoffs WHERE data_class = {quoted(data_class)})"


def _unexpired(row: str, time: str) -> str:
    """Builds the condition that a row has not expired. One term for each class lets PostgreSQL skip partitions."""
    cases = (f"{row}.data_class = {quoted(name)} AND {time} >= {cutoff_of(name)}" for name in data_classes())
    return f"({' OR '.join(cases)})"


def _pairs(columns: Iterable[Column], *expressions: str) -> list[tuple[Column, str]]:
    return list(zip(columns, expressions, strict=True))


def _label(each: LabelColumn, labels: str) -> str:
    """Builds a label's expression. A value of another type, as from an earlier classifier, gives null."""
    value = f"{labels} -> {quoted(each.label)}"
    text = f"{labels} ->> {quoted(each.label)}"
    if each.label in REASONS:  # the views are for researchers, who may not see reported URLs
        names_page = quoted(f'"{ABOUT_REPORTED_PAGE} [^"]*"')
        return f"regexp_replace({text}, {names_page}, {quoted(json.dumps(ABOUT_ANOTHER_PAGE))})"
    checks = {
        "boolean": f"jsonb_typeof({value}) = 'boolean'",
        "double": f"jsonb_typeof({value}) = 'number'",
        "bigint": f"{text} ~ '^-?[0-9]{{1,18}}$'",
    }
    if check := checks.get(each.column.type):
        return f"CASE WHEN {check} THEN {text} END"
    return value if each.column.type == "json" else text


_ZONE = LABELS_HEAD[2]
_REGISTRAR = Column("registrar", "string", "As last imported. Null if not known")
_ACTIVE = Column("active", "boolean", "False once it has left the zone")
_OWNER = [(DOMAIN, "d.name"), (_ZONE, "z.name"), (_REGISTRAR, "nullif(d.registrar, '')")]
_WITH_ZONE = "LEFT JOIN scans_zone z ON z.id = d.zone_id"
# jsonb cannot hold NUL, and one such row would fail every query.
_WITHOUT_NUL = r"""CASE WHEN strpos(u.data, '\u0000') = 0 THEN u.data
    ELSE regexp_replace(u.data, '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g') END"""
# The offsets have it unpacked and parsed only once.
_ENTRY = f"(SELECT {_WITHOUT_NUL}::jsonb AS entry FROM (SELECT {unpacked('o')} AS data OFFSET 0) u OFFSET 0) j"


def _cutoffs() -> View:
    """Builds the view of cutoffs, by the same rule as scans.limits.cutoff."""
    defaults = ", ".join(f"({quoted(each.name)}, {each.days})" for each in data_classes().values())
    columns = [
        (Column("data_class", "string", "Such as dns or content"), "data_class"),
        (
            Column("cutoff", "timestamp", "What was collected before this has expired"),
            "max(least(statement_timestamp() - days * interval '24 hours', ends_at))",
        ),
    ]
    source = f"""(
        SELECT data_class, days, lead(starts_at) OVER (PARTITION BY data_class ORDER BY starts_at, id) AS ends_at
        FROM (
            SELECT *, '-infinity'::timestamptz AS starts_at, 0 AS id FROM (VALUES {defaults}) AS v (data_class, days)
            UNION ALL SELECT data_class, days, starts_at, id FROM scans_limit WHERE starts_at <= statement_timestamp()
        ) AS limits
    ) AS periods GROUP BY data_class"""
    return View("cutoffs", "The oldest time that each data class may have now.", columns, source)


def _domains() -> View:
    columns = [
        *_OWNER,
        (_ACTIVE, "d.active"),
        (Column("status", "string", "As last imported"), "nullif(d.status, '')"),
        (Column("registered_at", "timestamp", "As last imported"), "d.registered_at"),
        (Column("added_at", "timestamp", "When zonewatch first knew of it"), "d.added_at"),
        (Column("cancelled_at", "timestamp", "When it last left the zone"), "d.cancelled_at"),
    ]
    return View("domains", "Every known domain, scanned or not.", columns, f"scans_domain d {_WITH_ZONE}")


def _current() -> list[View]:
    def fresh(classifier: str, quotes_page: bool = False) -> str:
        """Builds the condition that a result has not expired. The row's oldest time mostly spares parsing `sources`."""
        oldest, cutoff = ("quoted_at", "greatest(c.web, c.content)") if quotes_page else ("oldest_at", "c.web")
        own = f"to_timestamp((p.sources::json -> 'results' -> {classifier} ->> 1)::bigint)"
        return f"(p.{oldest} >= {cutoff} OR {own} >= {cutoff})"

    head = [*_OWNER, (_ACTIVE, "d.active"), (Column("scanned_at", "timestamp", "The latest scan"), "p.scanned_at")]
    labels = []
    for each in label_columns(column.name for column, _ in head):
        value = _label(each, "p.quotes" if each.quotes_page else "p.labels")
        labels.append((each.column, f"CASE WHEN {fresh(quoted(each.classifier), each.quotes_page)} THEN {value} END"))
    cutoffs = f"SELECT {cutoff_of('web')} AS web, {cutoff_of('content')} AS content OFFSET 0"
    source = f"""classification_profile p JOIN scans_domain d ON d.id = p.domain_id {_WITH_ZONE}
        JOIN ({cutoffs}) c ON p.scanned_at >= c.web"""
    maker = "f ->> 'classifier'"
    found = f"{source}, jsonb_array_elements(p.findings) f WHERE {fresh(f'({maker})')}"
    return [
        View("current_labels", "One row per scanned domain, with what is known of it now.", head + labels, source),
        View("current_findings", "One row per finding that a domain has now.", head + _finding(), found),
    ]


def _finding() -> list[tuple[Column, str]]:
    return [(column, f"f ->> '{column.name}'") for column in FINDINGS.columns[len(SCAN) :]]


def _public_facts() -> str:
    """Builds the expression for a scan's measurements, without the requests that a report led to."""
    facts = "nullif(entry, 'null')"
    was_reported = f"""o.kind IN ('web', 'content') AND EXISTS (SELECT FROM scans_observation w
        WHERE (w.domain_id, w.collected_at, w.kind) = (o.domain_id, o.collected_at, 'web')
        AND strpos({outline("w")}, {quoted(HAS_REPORTED_ROUTE)}) > 0)"""
    ordinary = f"""(SELECT coalesce(jsonb_agg(x), '[]') FROM jsonb_array_elements({facts} -> 'exchanges') x
        WHERE jsonb_exists(jsonb_path_query_array({facts}, '$.routes[*].urls[*]'), x ->> 'url'))"""
    emptied = quoted(json.dumps({"reported": [], "robots": {}, "refusals": []}))
    web = f"{emptied}::jsonb || jsonb_build_object('exchanges', {ordinary})"
    content = quoted(json.dumps({"pages": [], "assets": [], "exchanges": []}))
    replaced = f"CASE o.kind WHEN 'web' THEN {web} ELSE {content}::jsonb END"
    return f"(SELECT CASE WHEN {was_reported} THEN {facts} || {replaced} ELSE {facts} END FROM {_ENTRY})"


def _history() -> list[View]:
    joined = f"scans_observation o JOIN scans_domain d ON d.id = o.domain_id {_WITH_ZONE}"
    parsed = f"{joined}, LATERAL {_ENTRY}"
    chosen = f"WHERE o.kind = 'labels' AND o.data_class = 'web' AND o.collected_at >= {cutoff_of('web')}"
    head = [*_OWNER, (SCAN[1], "o.collected_at")]
    plain = [each for each in label_columns(column.name for column in LABELS_HEAD) if not each.quotes_page]
    labels = [(LABELS_HEAD[4], "entry -> 'classifiers'"), (LABELS_HEAD[5], "d.registered_at")]
    labels += [(each.column, _label(each, "entry -> 'labels'")) for each in plain]
    facts = [
        (Column("scan_type", "string", "dns, smtp, web, content, render, standards, or that of a plug-in"), "o.kind"),
        (Column("failure", "string", "Why zonewatch could not tell anything"), "nullif(o.failure, '')"),
        (Column("facts", "json", "As `zonewatch show --json` has them"), _public_facts()),
    ]
    findings = f"{parsed}, jsonb_array_elements(entry -> 'findings') f {chosen}"
    measured = f"{joined} WHERE o.kind <> 'labels' AND {_unexpired('o', 'o.collected_at')}"
    return [
        View("labels", "One row per scan, with the labels that it determined.", head + labels, f"{parsed} {chosen}"),
        View("findings", FINDINGS.meaning, head + _finding(), findings),
        View("observations", "One row per scan and scan type, with what was measured.", head + facts, measured),
    ]


def _risks() -> View:
    default = abuse_signals()[RISK_SIGNAL].threshold
    edited = f"(SELECT score FROM classification_threshold WHERE signal = {quoted(RISK_SIGNAL)})"
    # A stored reason is its text, and whether it is restricted.
    reasons = f"""(SELECT coalesce(jsonb_agg(DISTINCT CASE WHEN (x ->> 1)::boolean THEN {quoted(WITHHELD)}
        ELSE x ->> 0 END), '[]') FROM jsonb_array_elements(r.reasons) x)"""
    is_risky = f"r.score >= coalesce({edited}, {default})"
    columns = _pairs(RISKS.columns, "d.name", "r.scored_at", is_risky, "r.score", reasons)
    source = f"""classification_riskscore r JOIN scans_domain d ON d.id = r.domain_id
        WHERE r.score IS NOT NULL AND r.scored_at >= {cutoff_of("web")}"""
    return View(RISKS.name, "One row per name that was scored as a new registration, scanned or not.", columns, source)


def _relations() -> View:
    last_seen = "coalesce(r.last_seen, m.last_seen)"
    columns = _pairs(
        RELATION_COLUMNS,
        "CASE WHEN r.source_kind = 'domain' THEN r.source END",
        *("r.source_kind", "r.source", "r.target_kind", "r.target"),
        f"CASE WHEN {_unexpired('r', 'r.first_seen')} THEN r.first_seen END",
        *(last_seen, "r.ended_at"),
    )
    columns.append((Column("data_class", "string", "Of the scans that found it"), "r.data_class"))
    source = f"""reports_relation r
        LEFT JOIN reports_mapobject m ON (m.name, m.kind, m.data_class) = (r.source, r.source_kind, r.data_class)
        WHERE {_unexpired("r", last_seen)}"""
    return View("relations", "The map's relations, past ones too.", columns, source)


def _counts() -> View:
    kept = f"(t.collected_at IS NULL OR t.collected_at >= {cutoff_of('web')})"
    columns = _pairs(
        (Column("day", "timestamp", "The start of the day, in UTC"), *COUNTS.columns[:-1]),
        "t.day::timestamp AT TIME ZONE 'UTC'",
        "CASE WHEN t.zone_id IS NULL THEN 'all' WHEN t.registrar IS NULL THEN 'zone' ELSE 'registrar' END",
        *("z.name", "nullif(t.registrar, '')", "t.measure"),
        f"CASE WHEN {kept} THEN nullif(t.product, '') END",
        f"CASE WHEN {kept} THEN t.state ELSE 'other' END",
        f"CASE WHEN {kept} AND t.state = 'value' THEN t.value END",
        "t.count",
    )
    return View(COUNTS.name, COUNTS.meaning, columns, "reports_tally t LEFT JOIN scans_zone z ON z.id = t.zone_id")


def views() -> Mapping[str, View]:
    """Gives the views by name, in the order in which they can be created."""
    ordered = _cutoffs(), _domains(), *_current(), *_history(), _risks(), _relations(), _counts()
    return {view.name: view for view in ordered}
