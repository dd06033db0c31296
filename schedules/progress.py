"""Says why a run is not moving."""

from scans.scan_types import scan_types
from schedules.models import Run
from schedules.operations import controls, hosts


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
