"""Proposes, approves, rejects and withdraws suspensions and releases. Each raises NotSendable if it cannot."""

import json
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from abuse import notices
from abuse.alerts import events
from abuse.history import add_event
from abuse.models import Case, RegistryRequest, RegistryWebhook
from abuse.models.alerts import AlertKind
from abuse.models.notices import Delivery
from abuse.notices import NotSendable
from abuse.suspensions import warnings, zone
from core.audit import audit
from scans.models import Domain

Action = RegistryRequest.Action
State = RegistryRequest.State

_SETTLED = "Someone has dealt with this in the meantime."


def may_be_suspended(case: Case) -> bool:
    """Tells whether the last request that may have reached the registry's system suspended it, for this case."""
    reached = case.domain.registry_requests.exclude(approved_at=None).exclude(state=State.WITHDRAWN, attempts=0)
    last = reached.exclude(action=Action.RELEASE, done_at=None).order_by("pk").last()
    return bool(last and last.is_suspension and last.case_id == case.pk)


def why_outdated(case: Case, action: str) -> str:
    """Says why this must not be asked of the registry. Returns "" if it may."""
    if action == Action.RELEASE:
        if case.former_holder:
            return "The name has been registered again since."
        return "" if may_be_suspended(case) else "The name was not suspended under this case."
    if reason := notices.why_outdated(case):
        return reason
    if case.domain.zone_id is None:
        return "The name is not in one of our zones."
    return "The name is out of the zone already." if zone.is_out_by_import(case.domain) else ""


def why_not_proposable(case: Case, action: str) -> str:
    if pending := case.domain.registry_requests.filter(state__in=RegistryRequest.PENDING).first():
        return f"A {pending.get_action_display()} {pending.get_state_display()}."
    return why_outdated(case, action)


def record(request: RegistryRequest, verb: str, actor: str = "", note: str = "") -> None:
    add_event([request.case], f"The {request.get_action_display()} was {verb}.", actor=actor, note=note)
    audit(actor or "zonewatch", f"{request.get_action_display()} {verb}", f"case {request.case_id}")


def locked(request: RegistryRequest, *states: str) -> RegistryRequest:
    """Locks the domain, as a change to its case does, and reads the request again."""
    list(Domain.objects.select_for_update(no_key=True).filter(pk=request.domain_id))
    if not (fresh := RegistryRequest.objects.filter(pk=request.pk, state__in=states).first()):
        raise NotSendable(_SETTLED)
    return fresh


@transaction.atomic
def propose(case: Case, action: str, reason: str, actor: str = "") -> RegistryRequest:
    """Proposes a suspension or a release. Without an actor, a playbook does."""
    domain = Domain.objects.select_for_update(no_key=True).get(pk=case.domain_id)
    case.refresh_from_db()
    case.domain = domain
    if refusal := why_not_proposable(case, action):
        raise NotSendable(refusal)
    if not reason.strip():
        raise NotSendable("Give a reason.")
    request = case.registry_requests.create(
        domain=domain, action=action, reason=reason.strip(), proposed_by=actor, collected_at=case.opened_at
    )
    record(request, "proposed", actor, request.reason)
    events.add(AlertKind.APPROVAL, case)
    return request


def why_not_approvable(request: RegistryRequest, actor: str) -> str:
    if actor == request.proposed_by:
        return "You proposed this, so a second person has to approve it."
    if not request.proposed_by and actor == request.case.decided_by:
        return "The playbook proposed this on your verdict, so a second person has to approve it."
    return why_outdated(request.case, request.action)


def warnings_of(request: RegistryRequest) -> list[str]:
    return warnings.against_suspending(request.case) if request.is_suspension else []


def _payload(request: RegistryRequest) -> str:
    assert request.approved_at
    event = {
        "id": str(request.uuid),
        "type": f"domain.{request.action}",
        "domain": request.domain.name,
        "case": request.case_id,
        "abuse": request.case.abuse or None,
        "origin": request.case.origin,
        "reason": request.reason,
        "proposed_by": request.proposed_by or None,
        "approved_by": request.approved_by,
        "approved_at": request.approved_at.isoformat(timespec="seconds"),
    }
    return json.dumps(event, indent=2)


def _queue(request: RegistryRequest) -> None:
    if RegistryWebhook.objects.get().url:
        request.delivery = Delivery.QUEUED
        request.attempt_at = timezone.now()
        request.attempts = min(request.attempts, 1)  # it still says that one was made


@transaction.atomic
def approve(request: RegistryRequest, actor: str, note: str = "") -> None:
    request = locked(request, State.PROPOSED)
    if refusal := why_not_approvable(request, actor):
        raise NotSendable(refusal)
    request.state = State.APPROVED
    request.approved_by = actor
    request.approved_at = request.scan_at = timezone.now()
    request.was_out = zone.is_out_by_import(request.domain)
    request.what = _payload(request)
    _queue(request)
    request.save()
    warned = [f"Warned: {warning}" for warning in warnings_of(request)]
    record(request, "approved", actor, "\n".join(filter(None, [note, *warned])))


@transaction.atomic
def send_again(request: RegistryRequest, actor: str) -> None:
    """Queues an approved request that failed, or that had no webhook to go to."""
    request = locked(request, State.APPROVED)
    if request.delivery not in ("", Delivery.FAILED):
        raise NotSendable(_SETTLED)
    if not RegistryWebhook.objects.get().url:
        raise NotSendable("No suspension webhook is set up.")
    _queue(request)
    request.save()
    record(request, "queued again", actor)


@transaction.atomic
def reject(request: RegistryRequest, actor: str, note: str = "") -> None:
    request = locked(request, State.PROPOSED)
    request.state = State.REJECTED
    request.save()
    record(request, "rejected", actor, note)


@transaction.atomic
def withdraw(request: RegistryRequest, actor: str = "", note: str = "") -> None:
    """Stops a request. That undoes nothing that the registry's system has received."""
    request = locked(request, *RegistryRequest.PENDING)
    request.state = State.WITHDRAWN
    if request.delivery == Delivery.QUEUED:
        request.delivery = Delivery.CANCELLED
    request.save()
    if request.attempts:
        note = f"{note} The registry's system may have received it.".strip()
    record(request, "withdrawn", actor, note)


def withdraw_outdated(cases: Sequence[Case]) -> None:
    """Withdraws the proposals that their cases no longer bear out."""
    by_id = {case.pk: case for case in cases}
    for request in RegistryRequest.objects.filter(case__in=by_id, state=State.PROPOSED):
        request.case = by_id[request.case_id]
        if reason := why_outdated(request.case, request.action):
            withdraw(request, note=reason)
