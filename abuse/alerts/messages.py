"""Writes the one message that holds all of a channel's waiting alerts."""

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from abuse.defang import defang, defang_links
from abuse.models import Alert
from abuse.models.alerts import AlertKind
from abuse.notice_templates import MailText

LINES_PER_KIND = 10
# Chat services make mentions and links of these, and an alarm may repeat what a server said.
_MARKUP = str.maketrans({"@": "(at)", "<": "‹", ">": "›", "`": "'"})


def _line(alert: Alert) -> str:
    """Describes an alert, without anything from a page or a URL."""
    if alert.alarm:
        return defang_links(alert.alarm.message[:500]).translate(_MARKUP)
    case = alert.case
    assert case
    what = case.get_abuse_display() if case.decided_at and case.abuse else case.get_problem_display().lower()
    line = f"Case {case.pk}, {defang(case.domain.name)}: {what}".translate(_MARKUP)
    if settings.ZONEWATCH_PUBLIC_URL:
        line += f" {settings.ZONEWATCH_PUBLIC_URL}{reverse('admin:abuse_case_change', args=[case.pk])}"
    return line


def compose(alerts: QuerySet[Alert]) -> MailText | None:
    """Counts the alerts of each kind, and lists those with the highest rank."""
    headings = []
    sections = []
    for kind in AlertKind:
        of_kind = alerts.filter(kind=kind)
        if not (count := of_kind.count()):
            continue
        first = of_kind.select_related("case__domain", "alarm").order_by("-case__rank", "pk")[:LINES_PER_KIND]
        lines = [f"- {_line(alert)}" for alert in first]
        if count > len(lines):
            lines.append(f"- and {count - len(lines):,} more")
        headings.append(f"{kind.label}: {count:,}")
        sections.append("\n".join([headings[-1].capitalize(), *lines]))
    return MailText(f"zonewatch, {'; '.join(headings)}", "\n\n".join(sections)) if sections else None
