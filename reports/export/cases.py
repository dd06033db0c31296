"""The abuse cases, for the exports that an admin has allowed to hold them. No note, contact or page text is in them."""

import hashlib
from collections.abc import Iterator

from django.db.models import Prefetch
from django.utils import timezone

from abuse.models import Case, CaseSignal, CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import Abuse, CaseState, Origin, Outcome, Source, Verdict
from reports.export.tables import DOMAIN, Column, Part, Row, Table, fitted

_PAGE = 500
_HEAD = (
    DOMAIN,
    Column("case_id", "bigint", "The case's number"),
    Column("opened_at", "timestamp", "When the case was opened. All of it expires from then"),
)
_VERDICT = Column("verdict", "string", f"{', '.join(Verdict.values)}. Null while there is none")
# After the head, each of these has the name of its field in the model.
CASE_FIELDS = (
    Column("state", "string", ", ".join(CaseState.values)),
    Column("source", "string", f"What opened it: {', '.join(Source.values)}"),
    Column("registrar", "string", "When it was opened. Null if not known"),
    Column("problem", "string", "The leading signal"),
    Column("score", "double", "That of the leading signal"),
    Column("origin", "string", ", ".join(Origin.values)),
    _VERDICT,
    Column("abuse", "string", f"What was confirmed: {', '.join(Abuse.values)}"),
    Column("decided_at", "timestamp", "When it got its verdict"),
    Column("outcome", "string", f"{', '.join(Outcome.values)}. Null until it is closed"),
    Column("mitigated_at", "timestamp", "When the abuse stopped"),
    Column("closed_at", "timestamp", "When it was closed"),
)
SIGNALS = Column("signals", "json", "The names of all its signals")
URL = Column("url", "string", "Of a page that a crawl found, only the site")
URL_FIELDS = (
    Column("source", "string", "scan (the main page), report or crawl"),
    Column("added_at", "timestamp", "When it joined the case"),
    Column("score", "double", "The highest of the signals that fire on its page"),
    _VERDICT,
    Column("state", "string", ", ".join(UrlState.values)),
    Column("gone_at", "timestamp", "When it was first found to be gone"),
)
CASES = Table("cases", "web", "One row per abuse case.", (*_HEAD, *CASE_FIELDS, SIGNALS), True, ("opened_at",))
CASE_URLS = Table("case_urls", "web", "One row per URL of a case.", (*_HEAD, URL, *URL_FIELDS), True, ("opened_at",))
CASE_TABLES = (CASES, CASE_URLS)


def _values(row: Case | CaseUrl, columns: tuple[Column, ...]) -> list[object]:
    values = (getattr(row, column.name) for column in columns)
    return [None if value == "" else value for value in values]


def _pages() -> Iterator[dict[str, list[Row]]]:
    signals = Prefetch("signals", CaseSignal.objects.only("case", "name"))
    urls = Prefetch("urls", CaseUrl.objects.order_by("pk"))
    cases = Case.objects.unexpired().select_related("domain").prefetch_related(signals, urls).order_by("pk")
    last = 0
    while page := list(cases.filter(pk__gt=last)[:_PAGE]):
        last = page[-1].pk
        case_rows: list[Row] = []
        url_rows: list[Row] = []
        for case in page:
            head = (case.domain.name, case.pk, case.opened_at)
            names = sorted({signal.name for signal in case.signals.all()})
            case_rows.append((*head, *_values(case, CASE_FIELDS), fitted(names, "json")))
            url_rows += [(*head, url.lasting_url, *_values(url, URL_FIELDS)) for url in case.urls.all()]
        yield {CASES.name: case_rows, CASE_URLS.name: url_rows}


def cases_part() -> Part:
    digest = hashlib.sha256()  # a case has no time of its last change
    for page in _pages():
        digest.update(repr(page).encode())
    return Part(CASES.name, digest.hexdigest(), CASE_TABLES, timezone.now().date(), _pages, alone=True)
