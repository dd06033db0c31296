"""Starts a run that someone asks for, and says what it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

from classification import profiles
from classification.opt_outs import opted_out_types
from core import bulk
from core.audit import audit
from frontier.models import OptOut
from scans.models import Domain, Zone
from scans.scan_types import scan_types
from schedules import runs
from schedules.models import Run
from schedules.operations import controls


@dataclass(frozen=True, slots=True)
class StartedScan:
    run: Run
    left_out: list[str]  # sentences


def scan_now(
    domains: Sequence[Domain] | Zone, actor: str, *, urgent: bool = True, types: list[str] | None = None
) -> StartedScan:
    """Starts a run of what is neither paused nor opted out, and audits that.

    Raises ValueError if that is nothing, or if a scan type that was asked for by name is paused.
    """
    chosen = runs.checked_types(types)
    stopped = controls.paused_scopes()
    paused = [kind for kind in scan_types() if kind in chosen and kind in stopped]
    unpaused = [kind for kind in scan_types() if kind in chosen and kind not in stopped]
    if paused and (types or not unpaused):  # a worker would pass over them, and the run would seem done
        raise ValueError(f"these scan types are paused: {', '.join(paused)}")
    left_out = [f"Paused, and so left out: {', '.join(paused)}."] if paused else []

    if not isinstance(domains, Zone):
        refused = _opted_out(domains, unpaused)
        willing = [domain for domain in domains if refused.get(domain) != unpaused]
        if not willing:
            who = f"{domains[0]} has" if len(domains) == 1 else "these domains have"
            raise ValueError(f"{who} opted out" + (" of all that is not paused" if paused else ""))
        if refused:
            left_out.append(_describe_opt_outs(refused))
        domains = willing

    run = runs.request_scan(domains, actor, urgent=urgent, types=unpaused)
    audit(actor, "started a run", f"{run}: {run.total:,} domain{'s' * (run.total != 1)}")
    return StartedScan(run, left_out)


def _opted_out(domains: Sequence[Domain], types: list[str]) -> dict[Domain, list[str]]:
    """Gives the domains that have opted out of any of these scan types, each with those types."""
    needs_addresses = OptOut.objects.filter(domain="").exists()
    refused = {}
    for chunk in bulk.chunks(domains, 5000):
        current = profiles.load([domain.pk for domain in chunk]) if needs_addresses else {}
        opted_out = opted_out_types(chunk, current)
        for domain in chunk:
            if kinds := [kind for kind in types if kind in opted_out[domain.pk]]:
                refused[domain] = kinds
    return refused


def _describe_opt_outs(refused: dict[Domain, list[str]]) -> str:
    if len(refused) > 1:
        return f"{len(refused):,} domains have opted out of some or all scan types, which are left out."
    ((domain, kinds),) = refused.items()
    return f"Left out, since {domain} has opted out: {', '.join(kinds)}."
