"""The statement of compliance. Each line compares what is in force with a rule, and says so when it falls short."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from frontier.models import AddressRate, OptOut
from scans.limits import data_classes, limits_in_force
from scans.probes.policy import PORTS
from schedules.models import Conduct, Crawl, Host, Run
from schedules.operations import controls

DELAY = 20  # seconds, at least
ADDRESS_RATE = 20  # a second, at most
_RECENT = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Statement:
    rule: str
    breaches: list[str]


def scanning_hosts() -> list[Host]:
    return list(Host.objects.exclude(admitted_at=None).order_by("name"))


def conduct() -> list[tuple[str, Conduct]]:
    """Lists the settings of this process and of each host's workers, each with words that say where they hold."""
    reported = Conduct.objects.select_related("host").order_by("host__name", "pk")
    workers = [(f"on {each.host}", each) for each in reported]
    return [("in this site's settings", Conduct.of_this_process()), *workers]


def too_fast(rate: float) -> bool:
    return not 0 < rate <= ADDRESS_RATE


def rate_in_words(rate: float) -> str:
    return f"{rate:g} a second" if rate else "unlimited"


def _overriding_runs(overrides: Q) -> Iterator[tuple[str, Run]]:
    recent = Q(finished_at=None) | Q(finished_at__gte=timezone.now() - _RECENT)
    for run in Run.objects.filter(recent, overrides).order_by("-pk")[:5]:
        yield f"{run}, started by {run.started_by} on {run.created_at:%Y-%m-%d},", run


def _delays(settings: list[tuple[str, Conduct]]) -> Iterator[str]:
    yield from (f"The delay is {each.delay:g} seconds {where}." for where, each in settings if each.delay < DELAY)
    for name, run in _overriding_runs(Q(delay__lt=DELAY)):
        yield f"The delay in {name} was set to {run.delay:g} seconds."
    for crawl in Crawl.objects.unexpired().filter(delay__lt=DELAY).order_by("-pk")[:5]:
        yield f"The delay in crawl {crawl.pk}, started by {crawl.started_by}, was set to {crawl.delay:g} seconds."


def _rates(settings: list[tuple[str, Conduct]]) -> Iterator[str]:
    for where, each in settings:
        if too_fast(each.address_rate):
            yield f"The rate is {rate_in_words(each.address_rate)} {where}."
    for override in AddressRate.objects.order_by("network"):
        if too_fast(override.rate):
            note = f" ({override.note})" if override.note else ""
            yield f"The rate is overridden for {override.network}{note}: {rate_in_words(override.rate)}."
    for name, run in _overriding_runs(Q(address_rate=0) | Q(address_rate__gt=ADDRESS_RATE)):
        yield f"The rate in {name} was {rate_in_words(run.address_rate or 0)}."


def _retention(problems: list[str]) -> Statement:
    classes = data_classes()
    in_force = limits_in_force()
    usual = ", ".join(f"{name} {each.days}" for name, each in classes.items())
    longer = [f"{name} is kept for {days} days." for name, days in in_force.items() if days > classes[name].days]
    return Statement(f"Collected data is deleted within these numbers of days: {usual}.", longer + problems)


def statements(retention_problems: list[str]) -> list[Statement]:
    settings = conduct()
    hosts = scanning_hosts()
    opt_outs = OptOut.objects.count()
    private = [(where, ", ".join(each.allowed_networks)) for where, each in settings if each.allowed_networks]
    found = [
        Statement(
            "An administrator is named, and the crawler runs with approval.",
            [] if controls.current_operator() else ["Nobody has recorded the operator and the approval."],
        ),
        Statement(
            "Scheduled scans run only from admitted hosts, whose addresses are published.",
            [f"No address is published for {host}." for host in hosts if not host.addresses],
        ),
        Statement(
            "Only public addresses are contacted.",
            [f"These networks may be scanned too {where}: {networks}." for where, networks in private],
        ),
        Statement(f"Only the ports {', '.join(map(str, sorted(PORTS)))} are contacted. No mail is offered.", []),
        Statement(f"robots.txt is obeyed. Web requests identify themselves as: {controls.user_agent()}", []),
        Statement(
            f"A site gets one request at a time, with its own Crawl-delay or else {DELAY} seconds between them.",
            list(_delays(settings)),
        ),
        Statement(f"A server address gets at most {ADDRESS_RATE} requests a second.", list(_rates(settings))),
        Statement(f"Opt-outs are honoured; {opt_outs:,} {'is' if opt_outs == 1 else 'are'} in force.", []),
        Statement("No proxy is used. A host that is cut off stops, and keeps its work until an admin decides.", []),
        _retention(retention_problems),
    ]
    return [Statement(each.rule, list(dict.fromkeys(each.breaches))) for each in found]
