"""Shows that the limits hold, by looking at what is really stored, and raises the alarms when they do not."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.clock import horizon
from retention.failures import Failures
from retention.holding import Holding
from retention.margins import margin
from retention.models import Erasure, Purge
from retention.registry import exemptions, holdings, unaccounted_models
from scans.limits import LimitChange, announced_changes, cutoff, data_classes, periods

EVERY = timedelta(hours=1)
LATE_AFTER = timedelta(hours=3)
# The keys of the alarms.
LATE = "purge late"
FAILED = "purge failed"
OVER = "data over its limit"
UNSEEN = "retention not checked"
_WORST_FIRST = ["over", "unknown", "within", "empty"]


@dataclass(frozen=True, slots=True)
class HoldingProof:
    name: str
    status: str  # "empty", "within", "over", or "unknown" when the store could not be read
    oldest: datetime | None


@dataclass(frozen=True, slots=True)
class ClassProof:
    name: str
    holds: str
    limit_days: int
    margin_days: float
    cutoff: datetime  # nothing may be older
    status: str
    oldest: datetime | None
    last_purge_at: datetime | None
    last_purge_removed: dict[str, int]
    holdings: list[HoldingProof]


@dataclass(frozen=True, slots=True)
class LastPurge:
    started_at: datetime
    finished_at: datetime | None
    actor: str
    error: str


@dataclass(frozen=True, slots=True)
class Exemption:
    reason: str
    models: list[str]


@dataclass(frozen=True, slots=True)
class ProofReport:
    checked_at: datetime
    ok: bool
    problems: dict[str, str]  # by alarm
    classes: list[ClassProof]
    last_purge: LastPurge | None
    announced_changes: list[LimitChange]
    unfinished_erasures: int
    exempt: list[Exemption]
    unaccounted_models: list[str]


def last_purge() -> Purge | None:
    """Finds the latest purge that is known to have ended."""
    return Purge.objects.exclude(finished_at=None, error="").last()


def purge_problems(since: datetime | None = None) -> dict[str, str]:
    """Says, by alarm, whether the purge failed or is late. If none has run yet, it has been needed since `since`."""
    problems = {}
    if (last := last_purge()) and last.error:
        problems[FAILED] = f"The last purge failed ({last.error}). Fix the cause, and run `zonewatch purge`."
    finished = Purge.objects.filter(finished_at__lte=horizon()).values_list("finished_at", flat=True).last()
    if (reference := finished or since) and timezone.now() - reference > LATE_AFTER:
        when = f"since {finished:%Y-%m-%d %H:%M} UTC" if finished else "yet"
        problems[LATE] = f"No purge has finished {when}. See that beat and a worker run, or run `zonewatch purge`."
    return problems


def _check_holding(holding: Holding, limit: datetime, failures: Failures) -> HoldingProof:
    with failures.catching(f"{holding.name} ({holding.data_class})"):
        oldest = holding.oldest()
        if not oldest:
            return HoldingProof(holding.name, "empty", None)
        return HoldingProof(holding.name, "over" if oldest < limit else "within", oldest)
    return HoldingProof(holding.name, "unknown", None)


def _classes(now: datetime, last: Purge | None, failures: Failures) -> list[ClassProof]:
    found = []
    everything = holdings()
    for name, history in periods(now).items():
        limit = cutoff(history, now)
        days = history[-1].days
        parts = [_check_holding(holding, limit, failures) for holding in everything if holding.data_class == name]
        found.append(
            ClassProof(
                name=name,
                holds=data_classes()[name].holds,
                limit_days=days,
                margin_days=margin(name, days) / timedelta(days=1),
                cutoff=limit,
                status=min((part.status for part in parts), key=_WORST_FIRST.index),
                oldest=min((part.oldest for part in parts if part.oldest), default=None),
                last_purge_at=(last.finished_at or last.started_at) if last else None,
                last_purge_removed=last.removed.get(name, {}) if last else {},
                holdings=parts,
            )
        )
    return found


def proof() -> ProofReport:
    """Compares each class's oldest stored item with its limit. It names no domain, and changes nothing."""
    now = timezone.now()
    last = last_purge()
    failures = Failures()
    classes = _classes(now, last, failures)
    problems = purge_problems(since=min((each.oldest for each in classes if each.oldest), default=None))
    if over := [each.name for each in classes if each.status == "over"]:
        problems[OVER] = f"Data is stored past its limit in: {', '.join(over)}. Run `zonewatch purge`."
    unaccounted = unaccounted_models()
    unclassed = (f"{label}: it has no data class" for label in unaccounted)
    if unseen := [*failures, *dict.fromkeys(failures.absent), *unclassed]:
        problems[UNSEEN] = f"The age of some data could not be checked ({'; '.join(unseen)})."
    by_reason: dict[str, list[str]] = {}
    for model, reason in exemptions().items():
        by_reason.setdefault(reason, []).append(model._meta.label)
    return ProofReport(
        checked_at=now,
        ok=not problems,
        problems=problems,
        classes=classes,
        last_purge=LastPurge(last.started_at, last.finished_at, last.actor, last.error) if last else None,
        announced_changes=announced_changes(),
        unfinished_erasures=Erasure.objects.filter(finished_at=None).count(),
        exempt=[Exemption(reason, sorted(labels)) for reason, labels in by_reason.items()],
        unaccounted_models=unaccounted,
    )


def check() -> None:
    """Raises or clears the retention alarms, as the proof stands now."""
    problems = proof().problems
    for key in (LATE, FAILED, OVER, UNSEEN):
        if key in problems:
            raise_alarm(key, problems[key])
        else:
            clear_alarm(key)
