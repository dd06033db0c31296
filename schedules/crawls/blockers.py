"""What holds a crawl up: the same pauses, admissions and outages that hold up a scan."""

from schedules.models import Crawl, Host, Pause
from schedules.operations import controls, hosts

QUEUE = "crawl"


def pause_in_force() -> str:
    paused = controls.paused_scopes()
    if Pause.EVERYTHING in paused:
        return "everything is paused"
    return next((f"{scope} scans are paused" for scope in ("web", "content") if scope in paused), "")


def on_this_host(crawl: Crawl) -> str:
    return pause_in_force() or controls.unavailable_reason(controls.this_host(), crawl.manual_host)


def on_every_host(crawl: Crawl, only_this_process: bool = False) -> str:
    """Says why no worker can go on with it; empty if one can."""
    if reason := pause_in_force():
        return reason
    if not crawl.origin and not controls.current_operator():
        return controls.NO_OPERATOR
    workers = [worker for worker in hosts.live_workers() if QUEUE in worker.queues.split()]
    # To hand it to another host would work around what may be a deliberate block.
    parked_host = Host.objects.filter(name=crawl.parked_on).first() if crawl.parked_on else None
    if parked_host:
        is_alive = any(worker.host == parked_host for worker in workers)
        if parked_host.state == Host.State.BLOCKED or (parked_host.trouble and is_alive):
            return controls.unavailable_reason(parked_host, crawl.manual_host)
    if only_this_process:
        workers = [worker for worker in workers if worker.name == hosts.worker_name()]
    reasons = {controls.unavailable_reason(worker.host, crawl.manual_host) for worker in workers}
    if "" in reasons:  # one worker is enough
        return ""
    return "; ".join(sorted(reasons)) or f"no worker takes the queue {QUEUE}"


def waiting_for(crawl: Crawl) -> str:
    """Tells the user why a running crawl is not moving; empty if nothing holds it up."""
    if crawl.state != Crawl.State.RUNNING:
        return ""
    return on_every_host(crawl) or crawl.trouble
