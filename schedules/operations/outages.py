"""Outages of one scan type on one host: port 25 is closed on the way out, or many servers turn the host away."""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from core import bulk
from core.alarms import clear_alarm, raise_alarm
from scans import probe_setup
from scans.models import Domain, SharedMeasurement
from scans.probes.connector import Outage
from scans.probes.contacts import Blocked, Contact
from scans.probes.contract import Done, Interim, Outcome, Probe, ProbeContext, Target, Waiting
from scans.probes.smtp.context import MailContext
from scans.scan_types import ScanType, queue_of, scan_types, types_of_stage
from schedules.models import Host, KnownServer, Run, ScanOutage, Worker
from schedules.operations import controls
from schedules.operations.known_servers import KnownServers
from schedules.planning import History

log = logging.getLogger(__name__)

_FIRST_BACKOFF = 5  # seconds between checks
_LONGEST_BACKOFF = 300
_RELAPSE = timedelta(hours=1)  # an outage that returns within this time keeps its backoff
_TRIAL_EVERY = timedelta(hours=6)
_HAND_OVER = 2  # seconds until a job is offered again, perhaps to another host


@dataclass(frozen=True, slots=True)
class Postponed:
    """The stage is left out of this scan, and nothing of it is recorded. It falls due again after the outage."""


def alarm_key(host: str, scan_type: str) -> str:
    return f"{scan_type} outage:{host}"


def open_outages() -> QuerySet[ScanOutage]:
    return ScanOutage.objects.filter(ended_at=None).select_related("host").order_by("host__name", "scan_type")


def _latest(stage: ScanType) -> QuerySet[ScanOutage]:
    return ScanOutage.objects.filter(host__name=settings.ZONEWATCH_HOST_NAME, scan_type=stage.name)


def run_probe(
    probe: Probe, stage: ScanType, context: ProbeContext, targets: Sequence[Target], run: Run, workers: QuerySet[Worker]
) -> Sequence[Outcome | Postponed]:
    """Calls the stage's probe, unless this host is shut out of it. `workers` are the live ones. Raises Outage."""
    if not stage.block_check:
        return list(probe(context, targets))
    if isinstance(context, MailContext):
        context = replace(context, review=partial(_review, stage))
    outage = _latest(stage).filter(ended_at=None).first()
    # Whoever asks for a scan wants to know how things are now. Heartbeats check only once an operator is recorded.
    if outage and not run.day and (outage.checked_at < run.created_at or _is_check_due(outage)):
        _check(outage, context)
        outage = _latest(stage).filter(ended_at=None).first()
    if not outage or _is_trial_due(outage, context, None if run.day else run.created_at):
        try:
            return _reviewed(stage, context, probe(context, targets))
        except Blocked:
            pass
    if _another_host_can(stage, run, workers):
        return [Waiting(_HAND_OVER)] * len(targets)
    _postpone(stage, targets)
    return [Postponed()] * len(targets)


def _servers(scan_type: str, context: ProbeContext) -> KnownServers:
    check = scan_types()[scan_type].block_check
    assert check
    return KnownServers(scan_type, check, context)


def _is_trial_due(outage: ScanOutage, context: ProbeContext, asked_at: datetime | None = None) -> bool:
    """Should a scan run despite the outage? With no control servers, those that failed may just be dead."""
    since = asked_at or timezone.now() - _TRIAL_EVERY
    return outage.confirmed_at < since and _servers(outage.scan_type, context).lacks_controls()


def _reviewed(stage: ScanType, context: ProbeContext, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Reviews the finished scans of a probe that leaves that to its caller. Raises Blocked."""
    assert stage.block_check
    if not stage.block_check.contacts_in:
        return outcomes
    contacts_in = import_string(stage.block_check.contacts_in)
    outage = _latest(stage).first()
    reviewed: list[Outcome] = []
    contacts: list[Contact] = []
    for outcome in outcomes:
        result = outcome.result if isinstance(outcome, Interim) else outcome
        facts = result.facts.get(stage.name) if isinstance(result, Done) else None
        own = contacts_in(facts) if facts else []
        if outage and any(_failed_during(outage, contact) for contact in own):
            reviewed.append(Waiting(0))  # it slept through the outage, and starts afresh
        else:
            reviewed.append(outcome)
            contacts += own
    _review(stage, context, contacts)
    return reviewed


def _failed_during(outage: ScanOutage, contact: Contact) -> bool:
    if not contact.failed or not outage.ended_at or outage.ended_at > timezone.now():
        return False
    return outage.began_at.timestamp() <= contact.at <= outage.ended_at.timestamp()


def _review(stage: ScanType, context: ProbeContext, contacts: Collection[Contact]) -> None:
    """Begins, confirms or ends an outage, as these contacts show. Raises Blocked if their failures are ours."""
    servers = _servers(stage.name, context)
    troubled = [each for each in contacts if each.troubled]
    outage = _latest(stage).filter(ended_at=None).first()
    # With controls, it is their check that ends an outage.
    disproved = outage and any(each.shows_a_way_out for each in contacts) and servers.lacks_controls()
    if outage and not disproved:
        if troubled:
            _latest(stage).update(confirmed_at=timezone.now())
            raise Blocked(outage.reason)
    elif contacts and (reason := servers.review(contacts)):
        began_at = min((each.at for each in troubled), default=time.time())
        _begin(stage, reason, datetime.fromtimestamp(began_at, UTC))
        raise Blocked(reason)
    elif outage:
        end(outage)


@transaction.atomic
def _begin(stage: ScanType, reason: str, began_at: datetime) -> None:
    """Records an outage. The host's row is locked here and in `end`, which keeps the outage and its alarm in step."""
    assert stage.block_check
    host = Host.objects.select_for_update(no_key=True).get(pk=controls.this_host().pk)
    now = timezone.now()
    rest = float(_FIRST_BACKOFF)
    if earlier := _latest(stage).first():
        if not earlier.ended_at:
            _latest(stage).update(confirmed_at=now)
            return
        if now - earlier.ended_at < _RELAPSE:
            rest = min(_LONGEST_BACKOFF, 2 * earlier.rest)
    state = {"reason": reason, "began_at": began_at, "ended_at": None}
    state |= {"confirmed_at": now, "checked_at": now, "rest": rest}
    outage, _ = ScanOutage.objects.update_or_create(host=host, scan_type=stage.name, defaults=state)
    _forget_shared(outage)
    raise_alarm(
        alarm_key(host.name, stage.name),
        f"{host.name} is shut out of {stage.name} scans: {reason}. It records none until that is over, and the other "
        f"scan types go on. {stage.block_check.advice}",
    )


def _forget_shared(outage: ScanOutage) -> None:
    """Deletes the measurements shared during the outage, if the probe shares its failures before their review."""
    check = scan_types()[outage.scan_type].block_check
    if check and check.contacts_in:
        SharedMeasurement.objects.filter(scan_type=outage.scan_type, collected_at__gte=outage.began_at).delete()


@transaction.atomic
def end(outage: ScanOutage) -> None:
    """Lets the host scan again, and brings back the scans that were left out."""
    list(Host.objects.select_for_update(no_key=True).filter(pk=outage.host_id))
    if ScanOutage.objects.filter(pk=outage.pk, ended_at=None).update(ended_at=timezone.now()):
        _forget_shared(outage)
        _resume(ScanOutage.objects.filter(scan_type=outage.scan_type))
        clear_alarm(alarm_key(outage.host.name, outage.scan_type))


@transaction.atomic
def dismiss(outage: ScanOutage) -> None:
    """Ends an outage that an admin has found to be the servers' own, so that their failures are recorded."""
    KnownServer.objects.filter(scan_type=outage.scan_type).update(state=KnownServer.State.FAILING)
    end(outage)


@transaction.atomic
def _resume(outages: QuerySet[ScanOutage]) -> None:
    if outages.filter(postponing=True).update(postponing=False):
        controls.request_replan()  # due times were worked out without this scan type


def _another_host_can(stage: ScanType, run: Run, workers: QuerySet[Worker]) -> bool:
    if settings.ZONEWATCH_EMBEDDED:  # each process has its own broker
        return False
    queue = "urgent" if run.kind == Run.Kind.URGENT else queue_of(stage.name)
    shut_out = open_outages().filter(scan_type=stage.name).values("host")
    return any(
        queue in worker.queues.split() and not controls.unavailable_reason(worker.host, controls.manual_host(run))
        for worker in workers.exclude(host__in=shut_out)
    )


@transaction.atomic
def _postpone(stage: ScanType, targets: Sequence[Target]) -> None:
    """Takes the scan type off the schedule, and leaves these domains a retry for when it is back."""
    _latest(stage).filter(ended_at=None).update(postponing=True)
    kinds = {target.domain: target.types & types_of_stage(stage.name) for target in targets}
    now, rows = timezone.now(), []
    for domain in Domain.objects.filter(name__in=kinds).order_by("pk").select_for_update(no_key=True):
        history = History.of(domain)
        for kind in kinds[domain.name] & history.last.keys():  # a first scan stays due in any case
            history.retries.setdefault(kind, (0, now.timestamp()))
        rows.append((domain.pk, bulk.to_json(history)))
    bulk.update(Domain, ["history"], rows)


def watch(host: Host, queues: Collection[str], starting: bool) -> None:
    """Checks, on a worker's heartbeat, whether its host's outages are over. A starting worker waits for that."""
    outages = list(open_outages().filter(scan_type__in=scan_types()))
    if not outages or controls.unavailable_reason(host) or controls.everything_paused():
        return
    own = [each for each in outages if each.host_id == host.pk]
    postponed = {each.scan_type for each in outages if each.postponing and each.scan_type in queues}
    if elsewhere := postponed - {each.scan_type for each in own}:
        _resume(ScanOutage.objects.filter(scan_type__in=elsewhere))  # this host can do what the others cannot
    for outage in own:
        if outage.scan_type in controls.paused_scopes() or not (starting or _is_check_due(outage)):
            continue
        if starting or connection.in_atomic_block:
            _check(outage)
        else:  # dropped packets take longer than a heartbeat may
            threading.Thread(target=_check_on_thread, args=[outage], name="outage", daemon=True).start()


def _is_check_due(outage: ScanOutage) -> bool:
    """Has the backoff passed? A last check that lies in the future was made before the clock was set back."""
    elapsed = (timezone.now() - outage.checked_at).total_seconds()
    return elapsed < 0 or elapsed >= outage.rest


def _check_on_thread(outage: ScanOutage) -> None:
    try:
        _check(outage)
    except Exception:
        log.exception("the check of the %s failed", outage)
    finally:
        connection.close()


def _check(outage: ScanOutage, context: ProbeContext | None = None) -> None:
    """Ends the outage if servers answer again. Of workers that try at the same time, one does the check."""
    unchecked = ScanOutage.objects.filter(pk=outage.pk, ended_at=None, checked_at=outage.checked_at)
    if not unchecked.update(checked_at=timezone.now(), rest=min(_LONGEST_BACKOFF, 2 * outage.rest)):
        return
    context = context or probe_setup.probe_context(outage.scan_type, controls.user_agent())
    try:
        if _servers(outage.scan_type, context).answer_again():
            end(outage)
        elif _is_trial_due(outage, context):
            _resume(ScanOutage.objects.filter(pk=outage.pk))
    except Outage as trouble:
        log.warning("the %s could not be checked: %s", outage, trouble)
