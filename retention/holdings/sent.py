"""What is left of sent notices and hand-overs: the crawled URLs that they quote, and their marks in the journal."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from abuse import sent_log
from abuse.defang import defang
from abuse.models import CaseUrl, Disclosure, Notice, SentMark
from core.journal import time_of
from retention.holdings import Attachment, Due, Holding, Rows, Subject, register

_SLICE = 200


def _text_without_paths(text: str, site: str) -> str:
    """Cuts the defanged URLs on a site down to the site's own."""
    scheme, _, host = defang(site).removesuffix("/").partition("[://]")
    url = rf"{re.escape(scheme)}\[://\](?:[^\s/]*@)?{re.escape(host)}[/?#]\S*"
    return re.sub(url, lambda _: defang(site), text)


def _event_without_paths(value: Any, site: str) -> Any:
    """Cuts the URLs on a site, anywhere in a JSON value, down to the site's own."""
    if isinstance(value, dict):
        return {key: _event_without_paths(each, site) for key, each in value.items()}
    if isinstance(value, list):
        return [_event_without_paths(each, site) for each in value]
    if isinstance(value, str) and _text_without_paths(defang(value), site) == defang(site):
        return site
    return value


class CrawledUrls(Rows):
    """The URL of a crawled page in a message. The message stays, and names only the site from then on."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        messages = list(rows[:_SLICE])
        for message in messages:
            texts = ("subject", "body") if isinstance(message, Notice) else ("what",)
            edited = {name: getattr(message, name) for name in texts}
            crawled = CaseUrl.objects.filter(case__domain=message.domain_id, source=CaseUrl.Source.CRAWL)
            for site in set(crawled.values_list("site", flat=True)):
                if isinstance(message, Disclosure) and message.recipient_id:
                    edited["what"] = json.dumps(_event_without_paths(json.loads(edited["what"]), site), indent=2)
                else:
                    edited = {name: _text_without_paths(text, site) for name, text in edited.items()}
            rows.model.objects.filter(pk=message.pk).update(quoted_at=None, **edited)
        return len(messages)

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # the messages themselves are handed out


def _on_its_site(subject: Subject) -> Q:
    """Selects the messages about other domains' cases whose page lies on this one."""
    crawled = CaseUrl.objects.filter(source=CaseUrl.Source.CRAWL, site__contains=subject.domain.name)
    sites = crawled.values_list("case", "site")
    return Q(case__in=[pk for pk, url in sites if subject.owns_url(url)])


class SentMarks(Holding):
    name = "marks of sent notices in the journal"
    data_class = "web"
    models = (SentMark,)

    def _remove(self, names: list[str]) -> int:
        sent_log.SentLog().unmark(names)
        return len(names)

    def _expired(self, due: Due) -> list[str]:
        times = {name: time_of(name) for name in sent_log.SentLog().all_marks()}
        return [name for name, at in times.items() if at < due.before or (due.future and at >= due.future)]

    def oldest(self) -> datetime | None:
        marks = sent_log.SentLog().all_marks()
        return time_of(min(marks)) if marks else None

    def count(self, due: Due) -> int:
        return len(self._expired(due))

    def purge(self, due: Due) -> int:
        return self._remove(self._expired(due))  # each is a transaction of its own

    def erase(self, subject: Subject) -> Iterator[int]:
        own = set(map(sent_log.digest, subject.names))
        yield self._remove([name for name in sent_log.SentLog().all_marks() if name.split("-")[1] in own])

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # only hashes


for _model, _name in ((Notice, "crawled URLs in notices"), (Disclosure, "crawled URLs in digests and hand-overs")):
    register(
        CrawledUrls(_model, "content", "quoted_at", domain=_on_its_site, where=Q(quoted_at__isnull=False), name=_name)
    )
register(SentMarks())
