"""What may be sent, by whom: the operator's approval, pauses, and the admission of hosts."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core.alarms import clear_alarm
from core.audit import audit
from core.clock import clock_problem
from scans.scan_types import scan_types, with_dependents
from schedules.models import Batch, Crawl, Host, Operator, Pause, Replan, Run

NO_OPERATOR = "nobody has recorded who runs this crawler and who approved it: see `zonewatch operator --help`"


def current_operator() -> Operator | None:
    return Operator.objects.order_by("id").last()


def about_url() -> str:
    operator = current_operator()
    base = operator.url.rstrip("/").removesuffix("/about") if operator else f"http://{settings.ZONEWATCH_HOST_NAME}"
    return f"{base}/about/"


def user_agent() -> str:
    return f"zonewatch/{settings.ZONEWATCH_VERSION} (crawler; +{about_url()})"


def this_host() -> Host:
    return Host.objects.get_or_create(name=settings.ZONEWATCH_HOST_NAME)[0]


@transaction.atomic
def record_operator(operator: Operator, actor: str) -> None:
    """Saves the operator and the approval, which also admits this host. Raises ValidationError."""
    operator.full_clean()
    operator.save()
    audit(actor, "recorded the operator", f"{operator.name}, approved by {operator.approved_by}")
    if (host := this_host()).state == Host.State.PENDING:
        admit(host, operator.approved_by)


def admit(host: Host, actor: str) -> None:
    """Lets a host scan. That also ends a pause or a block, and the host goes on with its parked batches."""
    now = timezone.now()
    Host.objects.filter(pk=host.pk, admitted_at=None).update(admitted_at=now, admitted_by=actor[:200])
    Host.objects.filter(pk=host.pk).update(state=Host.State.ADMITTED)
    release_batches(host)
    clear_alarm(f"blocked:{host.name}")
    audit(actor, "admitted a host", host.name)


def pause_host(host: Host, actor: str) -> None:
    Host.objects.filter(pk=host.pk).update(state=Host.State.PAUSED)
    audit(actor, "paused a host", host.name)


def release_batches(host: Host) -> int:
    """Let any host go on with the batches and crawls that this one kept."""
    Crawl.objects.filter(parked_on=host.name).update(parked_on="")
    return Batch.objects.filter(host=host.name, parked=True).update(parked=False, lease_until=timezone.now())


def pause(scope: str, actor: str) -> None:
    """Pauses a scan type, or with Pause.EVERYTHING all of them. Raises ValueError."""
    if scope not in (Pause.EVERYTHING, *scan_types()):
        raise ValueError(f"{scope!r} is neither {Pause.EVERYTHING!r} nor a scan type")
    _, created = Pause.objects.get_or_create(scope=scope, defaults={"paused_by": actor[:200]})
    if created:
        audit(actor, "paused", scope)


def resume(scope: str, actor: str) -> None:
    deleted, _ = Pause.objects.filter(scope=scope).delete()
    if deleted:
        audit(actor, "resumed", scope)
        if scope != Pause.EVERYTHING:
            request_replan()  # due times were worked out without this scan type


def request_replan() -> None:
    """Has all due times worked out again. Call it after any change to categories, their lists or the schedule."""
    Replan.objects.all().delete()
    Replan.objects.create()


def paused_scopes() -> set[str]:
    return with_dependents(list(Pause.objects.values_list("scope", flat=True)))


def unavailable_reason(host: Host, manual_host: str | None = None) -> str:
    """Says why a host may not scan now; empty if it may.

    `manual_host` is the host on which a command such as `scan` asked for the work. It is None for other work.
    """
    if host.name == settings.ZONEWATCH_HOST_NAME and (problem := clock_problem()):
        return problem
    if problem := permission_problem(host, manual_host):
        return problem
    outage = host.trouble or host.shortage
    return f"{host.name}: {outage}" if outage else ""


def permission_problem(host: Host, manual_host: str | None = None) -> str:
    """Says which approval or admission the host lacks for this work; empty if it lacks none."""
    if host.state in (Host.State.PAUSED, Host.State.BLOCKED):
        return f"{host.name} is {host.get_state_display()}; an admin can let it go on"
    # A cluster's worker cannot pick its messages, so on a host that awaits admission it takes none.
    if manual_host == host.name and settings.ZONEWATCH_EMBEDDED:
        return ""
    if not Operator.objects.exists():
        return NO_OPERATOR if manual_host is None else ""
    return f"{host.name} is waiting for an admin to admit it" if host.state == Host.State.PENDING else ""


def manual_host(run: Run) -> str | None:
    """Names the host on which a command started the run; None for any other run."""
    return run.origin if run.kind == Run.Kind.HAND else None


def everything_paused() -> bool:
    return Pause.objects.filter(scope=Pause.EVERYTHING).exists()


def may_send() -> bool:
    """May this host use the network for scheduled work?"""
    if clock_problem():
        return False
    return Operator.objects.exists() and not everything_paused() and this_host().state == Host.State.ADMITTED
