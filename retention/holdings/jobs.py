"""Scans in progress. One that was paused or abandoned would hold its pages for ever, so it starts afresh instead."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from core import bulk
from retention.holding import SLICE
from retention.holdings import Attachment, Due, Rows, Subject, exempt, housekeeping, register
from retention.rows import delete_slice, holds_bytes, until_done
from schedules.models import GroupResult, Intake, Job, JobPart


def _restart(jobs: QuerySet[Job]) -> int:
    """Replaces jobs with fresh rows, so that a task that still has the old ones stores nothing."""
    with transaction.atomic():
        old = list(jobs.select_for_update().order_by("pk").defer("state", "pages", "borrowed", "previous")[:SLICE])
        Job.objects.filter(pk__in=[job.pk for job in old]).only("pk").delete()
        fresh = []
        for job in old:
            if not job.judged:
                scan_types = dict.fromkeys(f"{job.done} {job.todo}".split())
                fresh.append((job.run_id, job.domain_id, " ".join(scan_types), job.urls, job.wake_at))
        bulk.insert(Job, ["run", "domain", "todo", "urls", "wake_at"], fresh)
    return len(old)


def _holds_url(field: str, domain: str) -> Q:
    return holds_bytes(field, f"/{domain}/") | holds_bytes(field, f".{domain}/")


class StartedJobs(Rows):
    def purge(self, due: Due) -> int:
        return _restart(self.expired(due))

    def erase(self, subject: Subject) -> Iterator[int]:
        own = self.about(subject)
        yield from until_done(lambda: delete_slice(own))
        # The scan of a domain that redirects here holds the same page.
        name = subject.domain.name
        holders = {
            *Job.objects.filter(_holds_url("state", name) | _holds_url("pages", name)).values_list("pk", flat=True),
            *JobPart.objects.filter(_holds_url("data", name)).values_list("job_id", flat=True),
        }
        for chunk in bulk.chunks(sorted(holders), SLICE):
            yield _restart(Job.objects.filter(pk__in=chunk))
        yield from until_done(drop_stray_parts)

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # working copies


class WaitingJobs(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> list[dict[str, Any]]:
        return []  # copies of the reports' URLs


# First of all: tasks store results only for jobs that still exist, so nothing comes back during an erasure.
_started = StartedJobs(Job, "content", "started_at", name="scans in progress", keep=timedelta(hours=22), position=0)
_started.models = (Job, JobPart, GroupResult)
register(_started)
register(WaitingJobs(Job, "web", "wake_at", domain=None, where=~Q(urls=""), name="reported URLs waiting for a scan"))
exempt("Which of the registry's names a run has yet to queue. It holds nothing collected.", Intake)


@housekeeping("parts without a scan")
def drop_stray_parts() -> int:
    """Deletes the parts that a round stored just as their job was being deleted."""
    return delete_slice(JobPart.objects.filter(~Exists(Job.objects.filter(pk=OuterRef("job_id")))))


@housekeeping("results without a scan")
def drop_stray_results() -> int:
    return delete_slice(GroupResult.objects.exclude(job_id__in=Job.objects.values("pk")))
