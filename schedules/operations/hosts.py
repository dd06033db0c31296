"""The health of worker hosts: heartbeats, outages, shortages and silence."""

import os
import re
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.models import Alarm
from scans import probe_setup
from scans.probes.connector import Outage
from scans.probes.dns.lookup import check_recursion, check_resolver, check_uplink
from scans.warc import check_store
from schedules.models import Batch, Crawl, Host, Job, Worker
from schedules.operations import controls, outages

HEARTBEAT = 2  # seconds
_FIRST_REST, _LONGEST_REST = 5, 240  # seconds


def silence() -> timedelta:
    return timedelta(seconds=max(5 * HEARTBEAT, min(60, settings.ZONEWATCH_LEASE)))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - silence()).select_related("host")


def worker_name() -> str:
    # Containers on one host share its name and repeat each other's process ids, but have host names of their own.
    host, own = settings.ZONEWATCH_HOST_NAME, socket.gethostname()
    return f"{os.getpid()}{'' if own == host else f'.{own}'}@{host}"[:100]


def heartbeat(queues: str, slots: int) -> Host:
    """Say that this worker is alive, and see whether its host's troubles are over."""
    host, now = controls.this_host(), timezone.now()
    state = {"host": host, "queues": queues[:500], "slots": slots, "seen_at": now}
    starting = not Worker.objects.filter(name=worker_name()).update(**state)
    if starting:
        Worker.objects.create(name=worker_name(), **state)
        host.has_ipv6 = probe_setup.connector().has_ipv6()
        clear_alarm(f"silent:{host.name}")
    if (short := shortage()) != host.shortage:
        if short:
            raise_alarm(f"shortage:{host.name}", f"{host.name} takes no new batch: {short}.")
        else:
            clear_alarm(f"shortage:{host.name}")
    host.seen_at, host.shortage = now, short
    host.save(update_fields=["seen_at", "shortage", "has_ipv6"])
    if host.trouble and host.state != Host.State.BLOCKED and not _is_resting(host):
        _see_if_over(host)
    outages.watch(host, queues.split(), starting)
    return host


def sign_off() -> None:
    Worker.objects.filter(name=worker_name()).delete()


def _free_memory() -> float:
    """In bytes, within the container's limit if there is one. Unknown counts as plenty."""
    free = [float("inf")]
    with suppress(OSError, IndexError):
        free.append(int(re.findall(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())[0]) * 1024)
    with suppress(OSError, IndexError, ValueError):
        group = Path("/sys/fs/cgroup") / Path("/proc/self/cgroup").read_text().strip().removeprefix("0::/")
        used = int(re.findall(r"^anon (\d+)", (group / "memory.stat").read_text(), re.M)[0])
        free.append(int((group / "memory.max").read_text()) - used)
    return min(free)


def shortage() -> str:
    if _free_memory() < (least := settings.ZONEWATCH_MIN_FREE_MEMORY) * 2**20:
        return f"less than {least:.0f} MB of memory is free"
    store = settings.STORAGES["default"]
    folders = [settings.ZONEWATCH_HOME, *([store["OPTIONS"]["location"]] if "FileSystem" in store["BACKEND"] else [])]
    for folder in filter(os.path.isdir, folders):
        if shutil.disk_usage(folder).free < (least := settings.ZONEWATCH_MIN_FREE_DISK) * 2**20:
            return f"less than {least:.0f} MB of disk is free in {folder}"
    return ""


def check_own_services() -> None:
    check_resolver(probe_setup.connector(), probe_setup.resolvers())
    check_store()


def _check_internet(domain: str) -> None:
    check_uplink(probe_setup.probe_context("dns", controls.user_agent()), domain)


def _is_resting(host: Host) -> bool:
    """An outage that keeps coming back may be one that our checks miss, and each try repeats requests to others."""
    now, alarms = timezone.now(), Alarm.objects.filter(key=f"outage:{host.name}")
    if not (earlier := alarms.filter(cleared_at__range=(now - timedelta(hours=1), now)).count()):
        return False
    rest = timedelta(seconds=min(_LONGEST_REST, _FIRST_REST * 2 ** (earlier - 1)))
    return alarms.filter(cleared_at=None, raised_at__range=(now - rest, now)).exists()


def _see_if_over(host: Host) -> None:
    try:
        check_own_services()
        if host.state != Host.State.PAUSED and not controls.everything_paused():
            jobs = Job.objects.filter(batch__host=host.name, batch__parked=True)
            crawls = Crawl.objects.filter(parked_on=host.name)
            if kept := jobs.values_list("domain__name")[:1] or crawls.values_list("domain__name")[:1]:
                check_recursion(probe_setup.probe_context("dns", controls.user_agent()), kept[0][0])
    except Outage as outage:  # perhaps not the one that began the trouble
        _record_trouble(Host.objects.exclude(trouble=""), host.name, outage)
    else:
        end_outage(host)


@transaction.atomic
def _record_trouble(among: QuerySet[Host], name: str, outage: Outage) -> None:
    """The host's row comes first, here and in `end_outage`: its lock keeps the trouble and the alarm in step."""
    trouble = str(outage).rstrip(".")
    if among.filter(name=name).update(trouble=trouble):
        raise_alarm(f"outage:{name}", f"{name}: {trouble}. Its work waits until that is over.")


@transaction.atomic
def end_outage(host: Host) -> None:
    host.trouble = ""
    host.save(update_fields=["trouble"])
    controls.release_batches(host)
    clear_alarm(f"outage:{host.name}")


def _is_cut_off(domain: str) -> bool:
    """Do our own services work, while the internet does not answer?"""
    try:
        check_own_services()
    except Outage:
        return False
    try:
        _check_internet(domain)
    except Outage:
        return True
    return False


def report_outage(outage: Outage, domain: str, by_hand: bool) -> None:
    """`domain` is one that was being worked on. The caller keeps its work on this host: handing it to another would
    work around what may be a deliberate block.
    """
    name = settings.ZONEWATCH_HOST_NAME
    if not by_hand and _is_cut_off(domain):
        Host.objects.filter(name=name).update(state=Host.State.BLOCKED)
        raise_alarm(
            f"blocked:{name}",
            f"{name} reaches the database but not the internet. It has paused and keeps its work. "
            "Find out whether it was blocked on purpose, then decide on its page under Hosts.",
        )
    else:
        _record_trouble(Host.objects.all(), name, outage)


def expire_silent_workers() -> None:
    """A host whose workers vanished without signing off loses its leases."""
    silent = Worker.objects.filter(seen_at__lt=timezone.now() - silence())
    hosts = list(Host.objects.filter(workers__in=silent).distinct())
    if not hosts:
        return
    silent.delete()
    for host in hosts:
        if not host.workers.exists():
            raise_alarm(f"silent:{host.name}", f"{host.name} has fallen silent. Check the machine and its workers.")
            lost = Q(busy__gt=0) if host.state == Host.State.BLOCKED else Q(busy__gt=0) | Q(parked=True)
            Batch.objects.filter(lost, host=host.name).update(parked=False, lease_until=timezone.now())


@dataclass(frozen=True, slots=True)
class Capacity:
    slots: int
    reason: str = ""  # why there are no slots


def capacity(manual_host: str | None) -> Capacity:
    """Counts the tasks that can run at once: of scheduled work, or of a command that was run on `manual_host`."""
    workers = list(live_workers())
    if settings.ZONEWATCH_EMBEDDED:  # each process has its own broker
        workers = [worker for worker in workers if worker.name == worker_name()]
    reasons = {host.pk: controls.unavailable_reason(host, manual_host) for host in {worker.host for worker in workers}}
    slots = sum(worker.slots for worker in workers if not reasons[worker.host_id])
    if slots:
        return Capacity(slots)
    return Capacity(0, "; ".join(sorted(set(reasons.values()))) or "no worker is running")
