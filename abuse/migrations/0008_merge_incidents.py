"""Until now a domain had a case for each problem. This merges those of one incident, and gives them their URLs.

The fingerprints of stored pages are added after `migrate`, by `abuse.migrated_urls`.
"""

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.core.serializers.json import DjangoJSONEncoder
from django.db import migrations
from django.utils import timezone

from classification.signals import abuse_signals
from scans.probes.web.urls import BadUrl, normalise

FOREVER = datetime.max.replace(tzinfo=UTC)
SAME_INCIDENT = timedelta(days=30)
NEW_HOLDER = "The name has a new holder."
PRECEDENCE = ("confirmed", "", "dismissed")  # of the verdicts that merged cases gave one URL


def site_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/"


def as_fetched(url: str) -> str:
    try:
        return normalise(url)
    except BadUrl:
        return url[:2000]


def verdict_of(case: Any) -> str:
    return case.state if case.state in ("confirmed", "dismissed") else ""


def active_until(case: Any) -> datetime:
    until = FOREVER
    if case.state == "dismissed":
        until = case.decided_at
    elif case.state == "confirmed" and not case.firing:
        until = case.decided_at + SAME_INCIDENT
    return min(until, case.ended_at or FOREVER)


def incidents(cases: list[Any]) -> list[list[Any]]:
    """Groups one holder's cases whose times overlap."""
    groups: list[list[Any]] = []
    for case in sorted(cases, key=lambda case: (case.opened_at, case.pk)):
        if groups and case.opened_at <= max(map(active_until, groups[-1])):
            groups[-1].append(case)
        else:
            groups.append([case])
    return groups


class Incident:
    def __init__(self, apps: Any, cases: list[Any]) -> None:
        self.model = partial(apps.get_model, "abuse")
        self.cases = cases
        self.domain = cases[0].domain
        self.evidence = {each.pk: each for each in self.model("Evidence").objects.filter(case__in=cases)}
        self.urls: dict[str, Any] = {}
        self.pages: list[tuple[Any, Any]] = []  # each with its URL's row
        notified = set(self.model("Notice").objects.filter(case__in=cases).values_list("case", flat=True))
        # The holder knows the number in their notice.
        self.kept = min(cases, key=lambda case: (case.pk not in notified, case.state != "confirmed", case.pk))
        self.leading = min(cases, key=self._lead)

    @staticmethod
    def _lead(case: Any) -> tuple[int, bool, int]:
        return PRECEDENCE.index(verdict_of(case)), case.problem in ("reported", "related"), -case.rank

    def _snapshot(self, case: Any) -> Any:
        return json.loads(self.evidence[case.pk].snapshot) if case.pk in self.evidence else {}

    def _add_url(self, case: Any, url: str, source: str, page: Any = None) -> None:
        """Adds a URL of an old case, with the page that the case has of it."""
        snapshot = self._snapshot(case)
        chains = [snapshot.get("main")] if source == "scan" else snapshot.get("reported", [])
        chains = [each for each in chains if each and (source == "scan" or each["hops"][0]["url"] == url)]
        hops = chains[0]["hops"] if chains else []
        page = page or (case.pages.filter(url=hops[-1]["url"]).first() if hops else case.pages.filter(url=url).first())
        row = self.model("CaseUrl")(case=self.kept, url=url, site=site_of(url), source=source, added_at=case.opened_at)
        row.verdict = verdict_of(case)
        row = self.urls.setdefault("" if source == "scan" else url, row)
        if PRECEDENCE.index(verdict_of(case)) <= PRECEDENCE.index(row.verdict):
            row.verdict = verdict_of(case)
            row.decided_at = case.decided_at
        if (signal := abuse_signals().get(case.problem)) and signal.judges_page:
            row.signals = sorted({*row.signals, case.problem})
            row.score = max(row.score or 0, (page and page.score) or case.score or 0)
        if source == "scan":
            row.fingerprint = row.fingerprint or snapshot.get("labels", {}).get("content.fingerprint", "")
        status = page.status if page else hops[-1]["status"] if hops else None
        seen_at = page.collected_at if page else case.opened_at
        if row.signals or (status and status < 400):
            row.state = "up"
            row.checked_at = row.seen_up_at = seen_at
        elif status in (404, 410) and not row.seen_up_at:
            row.state = "gone"
            row.checked_at = row.gone_at = seen_at
        if page:
            self.pages.append((page, row))
            if row.source == "crawl":
                row.quoted_at = page.collected_at

    def _add_scanned_url(self, case: Any, url: str) -> None:
        main = self._snapshot(case).get("main")
        main_url = main["hops"][0]["url"] if main else f"http://{self.domain.name}/"
        if url in ("", main_url, f"http://{self.domain.name}/"):
            self._add_url(case, main_url, "scan")
        else:
            self._add_url(case, as_fetched(url), "report")

    def _reports(self, case: Any) -> list[Any]:
        until = case.decided_at or case.ended_at or FOREVER
        return list(self.domain.reports.filter(reported_at__range=(case.opened_at, until)).order_by("pk"))

    def _make_items(self) -> None:
        signals: dict[tuple[str, str], Any] = {}
        for case in sorted(self.cases, key=self._lead):
            reports = self._reports(case) if case.problem == "reported" else []
            registered = abuse_signals().get(case.problem)
            for detail in {report.source for report in reports} or {""}:
                signal = self.model("CaseSignal")(case=self.kept, name=case.problem, detail=detail, score=case.score)
                signal.reasons = self.evidence[case.pk].reasons if case.pk in self.evidence else []
                signal.abuse = registered.usual_abuse if registered else ""
                signal.firing = case.firing or not registered or case.url_in_evidence
                signal.raised_at = case.opened_at
                signal.verdict = verdict_of(case)
                signals.setdefault((case.problem, detail), signal)
            crawled = list(case.pages.filter(source="crawl"))
            for page in crawled:
                self._add_url(case, page.url, "crawl", page)
            if case.url_in_evidence and not crawled:
                self._add_url(case, case.url, "crawl")
            elif not case.url_in_evidence:
                for url in [report.url for report in reports] or [case.url]:
                    self._add_scanned_url(case, url)
        self.model("CaseSignal").objects.bulk_create(signals.values())

    def _save_urls(self, is_current: bool) -> None:
        confirmed = [row for row in self.urls.values() if row.verdict == "confirmed"]
        abusive = [row for row in confirmed if row.signals or (urlsplit(row.url).path != "/" and row.state != "gone")]
        for row in self.urls.values():
            if abusive and row in confirmed and row not in abusive:
                row.verdict = "dismissed"  # a 404, or the home page beside the page that was meant
            if is_current and (row.verdict == "confirmed" or (not row.verdict and row.source == "report")):
                row.check_at = timezone.now()
            has_page = row.fingerprint or row.signals or any(row is other for _, other in self.pages)
            if row.verdict == "confirmed" and not has_page:
                row.seen_up_at = None  # its page has expired, so the next check takes the one that is there
        for row in self.urls.values():
            row.save()
        for page, row in self.pages:
            self.model("EvidencePage").objects.filter(pk=page.pk).update(case_url=row)

    def _absorb_others(self) -> None:
        others = [case for case in self.cases if case != self.kept]
        for case in others:
            record = self.model("Case").objects.filter(pk=case.pk).values("problem", "state", "score", "url", "abuse")
            record = record.get() | {"opened_at": case.opened_at, "decided_at": case.decided_at}
            record["decided_by"] = case.decided_by
            if case.pk in self.evidence and self.evidence[case.pk].scanned_at >= self.cases[0].opened_at:
                record["snapshot"] = self._snapshot(case)
            record = json.loads(json.dumps(record, cls=DjangoJSONEncoder))
            self.model("MergedCase").objects.create(pk=case.pk, case=self.kept, record=record)
            what = f"Case {case.pk} ({case.problem.replace('_', ' ')}) was the same incident, and is now part of this."
            self.model("CaseEvent").objects.create(case=self.kept, what=what)
        for name in ("CaseEvent", "CaseTrait", "EvidencePage", "Notice", "Disclosure"):
            self.model(name).objects.filter(case__in=others).update(case=self.kept)
        evidence = self.evidence.get(self.kept.pk) or next(iter(self.evidence.values()), None)
        self.model("Case").objects.filter(pk__in=[case.pk for case in others]).delete()
        if evidence and evidence.pk != self.kept.pk:
            evidence.case = self.kept
            evidence.save()

    def _values(self, ended_at: datetime | None, former_holder: bool) -> dict[str, Any]:
        """Works out the merged case's columns."""
        first, leading = self.cases[0], self.leading
        waiting = [case for case in self.cases if case.state in ("open", "on_hold")]
        values = {name: getattr(leading, name) for name in ("problem", "score", "url", "origin", "state", "abuse")}
        values |= {name: getattr(leading, name) for name in ("decided_at", "decided_by")}
        if waiting and leading.state != "confirmed":
            values["state"] = "open" if any(case.state == "open" for case in waiting) else "on_hold"
        values |= {
            "verdict": verdict_of(leading),
            "opened_at": first.opened_at,
            "deadline": min(case.deadline for case in waiting or self.cases),
            "rank": max(case.rank for case in self.cases),
            "owner": next((case.owner_id for case in (leading, *self.cases) if case.owner_id), None),
            "has_evidence": bool(self.evidence),
            "registrar": "" if former_holder else self.domain.registrar,
            "source": self._source(first),
            "ended_at": ended_at,
            "former_holder": former_holder,
            "needs_verdict": bool(waiting)
            and (leading.state != "confirmed" or any(not row.verdict for row in self.urls.values())),
        }
        if leading.state == "confirmed":
            values |= {"confirmation": 1, "confirmed_at": leading.decided_at}
        if leading.state == "dismissed":
            values |= {"outcome": "dismissed", "closed_at": leading.decided_at}
        elif ended_at:
            outcome = "new_holder" if former_holder else "removed" if leading.state == "confirmed" else "expired"
            values |= {"state": "lapsed", "needs_verdict": False, "outcome": outcome, "closed_at": ended_at}
        return values

    def _source(self, first: Any) -> str:
        if first.problem not in ("reported", "related"):
            return "signal"
        sources = [report.source for report in self._reports(first)[:1]]
        return "feed" if self.model("Feed").objects.filter(name__in=sources).exists() else "person"

    def merge(self, ended_at: datetime | None, former_holder: bool) -> None:
        self._make_items()
        self._save_urls(is_current=not ended_at)
        values = self._values(ended_at, former_holder)
        self._absorb_others()
        self.model("Case").objects.filter(pk=self.kept.pk).update(**values)
        for name in ("Notice", "Disclosure"):
            self.model(name).objects.filter(case=self.kept).update(confirmation=1)


def merge_incidents(apps: Any, schema_editor: Any) -> None:
    all_cases = apps.get_model("abuse", "Case").objects
    holder_changes = apps.get_model("abuse", "CaseEvent").objects.filter(what=NEW_HOLDER)
    for domain_id in list(all_cases.order_by().values_list("domain", flat=True).distinct()):
        cases = list(all_cases.filter(domain=domain_id).select_related("domain"))
        changed_at = max(holder_changes.filter(case__domain=domain_id).values_list("at", flat=True), default=None)
        former = [case for case in cases if case.ended_at and changed_at and case.ended_at <= changed_at]
        for group in incidents(former):
            Incident(apps, group).merge(max(case.ended_at for case in group), former_holder=True)
        groups = incidents([case for case in cases if case not in former])
        current = next((group for group in reversed(groups) if any(not case.ended_at for case in group)), None)
        for group in groups:
            ended_at = max(case.ended_at or active_until(case) for case in group)
            Incident(apps, group).merge(None if group is current else ended_at, former_holder=False)
    # Each URL now has its own fingerprint.
    apps.get_model("abuse", "CaseTrait").objects.filter(kind="page").delete()


class Migration(migrations.Migration):
    dependencies = [("abuse", "0007_case_items")]

    operations = [migrations.RunPython(merge_incidents)]
