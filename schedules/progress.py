"""Starting a run on someone's request, and saying why one is not moving."""

from collections.abc import Iterable

from core.audit import audit
from scans.models import Domain, Zone
from scans.scan_types import scan_types
from schedules import runs
from schedules.models import Run
from schedules.operations import controls, hosts


def start_run(
    domains: Iterable[Domain] | Zone, actor: str, *, urgent: bool = False, types: list[str] | None = None
) -> Run:
    """Starts a run over these domains, and audits that. Raises ValueError."""
    chosen = runs.checked_types(types)
    paused = chosen & controls.paused_scopes()
    if paused and (types or paused == chosen):  # a worker would pass over them, and the run would seem done
        raise ValueError(f"these scan types are paused: {', '.join(sorted(paused))}")
    run = runs.request_scan(domains, actor, urgent=urgent, types=types)
    audit(actor, "started a run", f"{run}: {run.total:,} domain{'s' * (run.total != 1)}")
    return run


def idle_reason() -> str:
    """Says why no scheduled scan can run now; empty if one can."""
    if not controls.current_operator():
        return "nobody has recorded the operator and the approval"
    if controls.everything_paused():
        return "everything is paused"
    if controls.paused_scopes() >= scan_types().keys():
        return "every scan type is paused"
    reasons = {controls.unavailable_reason(worker.host) for worker in hosts.live_workers()}
    if "" in reasons:  # one worker is enough
        return ""
    return "; ".join(sorted(reasons)) or "no worker is running"


def waiting_for(run: Run) -> str:
    unattended = run.state == Run.State.RUNNING and run.kind != Run.Kind.HAND
    return idle_reason() if unattended and run.finished < run.total else ""
