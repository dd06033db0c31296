"""Starts a scan that someone asks for at once, and says what it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

from scans.models import Domain
from scans.opt_outs import OptOutList
from scans.scan_types import scan_types
from schedules import progress
from schedules.models import Run
from schedules.operations import controls


@dataclass(frozen=True, slots=True)
class StartedScan:
    run: Run
    left_out: list[str]  # sentences


def scan_now(domains: Sequence[Domain], actor: str, urgent: bool = True) -> StartedScan:
    """Starts a run of what is neither paused nor opted out. Raises ValueError if that is nothing."""
    stopped = controls.paused_scopes()
    paused = [kind for kind in scan_types() if kind in stopped]
    types = [kind for kind in scan_types() if kind not in stopped]
    if not types:
        raise ValueError(f"these scan types are paused: {', '.join(paused)}")
    opt_outs = OptOutList()
    refused = {domain: [kind for kind in types if opt_outs.covers(kind, domain.name, "")] for domain in domains}
    refused = {domain: kinds for domain, kinds in refused.items() if kinds}
    willing = [domain for domain in domains if refused.get(domain) != types]
    if not willing:
        who = f"{domains[0]} has" if len(domains) == 1 else "these domains have"
        raise ValueError(f"{who} opted out" + (" of all that is not paused" if paused else ""))
    left_out = [f"Paused, and so left out: {', '.join(paused)}."] if paused else []
    if len(refused) == 1:
        ((domain, kinds),) = refused.items()
        left_out.append(f"Left out, since {domain} has opted out: {', '.join(kinds)}.")
    elif refused:
        left_out.append(f"{len(refused):,} domains have opted out of some or all scan types, which are left out.")
    return StartedScan(progress.start_run(willing, actor, urgent=urgent, types=types), left_out)
