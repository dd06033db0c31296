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
_WRITES_PER_SILENCE = 6
_FIRST_BACKOFF = 5  # seconds
_LONGEST_BACKOFF = 240


def silence() -> timedelta:
    """Gives the time without a heartbeat after which a worker counts as gone."""
    return timedelta(seconds=max(5 * HEARTBEAT, min(60, settings.ZONEWATCH_LEASE)))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - silence()).select_related("host")


def silent_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__lt=timezone.now() - silence())


def worker_name() -> str:
    # Containers on one host share its name and repeat each other's process ids, but have host names of their own.
    host = settings.ZONEWATCH_HOST_NAME
    container = socket.gethostname()
    process = str(os.getpid()) if container == host else f"{os.getpid()}.{container}"
    return f"{process}@{host}"[:100]


def heartbeat(queues: str, slots: int) -> Host:
    """Records that this worker is alive, and checks whether its host's outages and shortages are over."""
    host = controls.this_host()
    now = timezone.now()
    state = {"host": host, "queues": queues[:500], "slots": slots}
    worker = Worker.objects.filter(name=worker_name())
    # Most heartbeats only read, so that an idle installation leaves its disk alone.
    is_on_record = worker.filter(seen_at__range=(now - silence() / _WRITES_PER_SILENCE, now), **state).exists()
    starting = not is_on_record and not worker.update(seen_at=now, **state)
    if starting:
        Worker.objects.create(name=worker_name(), seen_at=now, **state)
        host.has_ipv6 = probe_setup.connector().has_ipv6()
        clear_alarm(f"silent:{host.name}")
    if (short := shortage()) != host.shortage:
        if short:
            raise_alarm(f"shortage:{host.name}", f"{host.name} takes no new batch: {short}.")
        else:
            clear_alarm(f"shortage:{host.name}")
    if not is_on_record or short != host.shortage:
        host.seen_at = now
        host.shortage = short
        host.save(update_fields=["seen_at", "shortage", "has_ipv6"])
    if host.trouble and host.state != Host.State.BLOCKED and not _is_backing_off(host):
        _check_recovery(host)
    outages.watch(host, queues.split(), starting)
    return host


def sign_off() -> None:
    Worker.objects.filter(name=worker_name()).delete()


def _free_memory() -> float:
    """Measures free memory in bytes, within the container's limit if there is one. Unknown counts as plenty."""
    free = [float("inf")]
    with suppress(OSError, IndexError):
        free.append(int(re.findall(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())[0]) * 1024)
    with suppress(OSError, IndexError, ValueError):
        group = Path("/sys/fs/cgroup") / Path("/proc/self/cgroup").read_text().strip().removeprefix("0::/")
        used = int(re.findall(r"^anon (\d+)", (group / "memory.stat").read_text(), re.M)[0])
        free.append(int((group / "memory.max").read_text()) - used)
    return min(free)


def shortage() -> str:
    """Says whether this host is short of memory or disk; empty if it is not."""
    if _free_memory() < settings.ZONEWATCH_MIN_FREE_MEMORY * 2**20:
        return f"less than {settings.ZONEWATCH_MIN_FREE_MEMORY:.0f} MB of memory is free"
    return disk_shortage()


def disk_shortage() -> str:
    folders = [settings.ZONEWATCH_HOME]
    store = settings.STORAGES["default"]
    if "FileSystem" in store["BACKEND"]:
        folders.append(store["OPTIONS"]["location"])
    for folder in filter(os.path.isdir, folders):
        if shutil.disk_usage(folder).free < settings.ZONEWATCH_MIN_FREE_DISK * 2**20:
            return f"less than {settings.ZONEWATCH_MIN_FREE_DISK:.0f} MB of disk is free in {folder}"
    return ""


def check_own_services() -> None:
    check_resolver(probe_setup.connector(), probe_setup.resolvers())
    check_store()


def _check_internet(domain: str) -> None:
    check_uplink(probe_setup.probe_context("dns", controls.user_agent()), domain)


def _is_backing_off(host: Host) -> bool:
    """Is it too early to check an outage again? The wait doubles for each outage in the last hour.

    One that keeps coming back may be one that our checks miss, and each try repeats requests to others.
    """
    now = timezone.now()
    alarms = Alarm.objects.filter(key=f"outage:{host.name}")
    earlier = alarms.filter(cleared_at__range=(now - timedelta(hours=1), now)).count()
    if not earlier:
        return False
    backoff = timedelta(seconds=min(_LONGEST_BACKOFF, _FIRST_BACKOFF * 2 ** (earlier - 1)))
    return alarms.filter(cleared_at=None, raised_at__range=(now - backoff, now)).exists()


def _check_recovery(host: Host) -> None:
    try:
        check_own_services()
        if host.state != Host.State.PAUSED and not controls.everything_paused():
            jobs = Job.objects.filter(batch__host=host.name, batch__parked=True)
            crawls = Crawl.objects.filter(parked_on=host.name)
            parked = list(jobs.values_list("domain__name", flat=True)[:1])
            parked = parked or list(crawls.values_list("domain__name", flat=True)[:1])
            if parked:
                check_recursion(probe_setup.probe_context("dns", controls.user_agent()), parked[0])
    except Outage as outage:  # perhaps another than the first
        _record_outage(Host.objects.exclude(trouble=""), host.name, outage)
    else:
        end_outage(host)


@transaction.atomic
def _record_outage(among: QuerySet[Host], name: str, outage: Outage) -> None:
    """Stores the outage and raises its alarm. The host's row is written first, so its lock keeps the two in step."""
    reason = str(outage).rstrip(".")
    if among.filter(name=name).update(trouble=reason):
        raise_alarm(f"outage:{name}", f"{name}: {reason}. Its work waits until that is over.")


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
    """Records that this host has an outage, or is cut off. `domain` is one that was being worked on.

    The caller keeps its work on this host: handing it to another would work around what may be a deliberate block.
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
        _record_outage(Host.objects.all(), name, outage)


def expire_silent_workers() -> None:
    """Removes workers that vanished without signing off. A host with none left loses its leases."""
    silent = silent_workers()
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


def capacity(manual_host: str | None, queue: str = "") -> Capacity:
    """Counts the tasks that can run at once: of scheduled work, or of a command that was run on `manual_host`.

    With `queue`, only the workers that take it count.
    """
    workers = [worker for worker in live_workers() if not queue or queue in worker.queues.split()]
    if settings.ZONEWATCH_EMBEDDED:  # each process has its own broker
        workers = [worker for worker in workers if worker.name == worker_name()]
    reasons = {host.pk: controls.unavailable_reason(host, manual_host) for host in {worker.host for worker in workers}}
    slots = sum(worker.slots for worker in workers if not reasons[worker.host_id])
    if slots:
        return Capacity(slots)
    return Capacity(0, "; ".join(sorted(set(reasons.values()))) or "no worker is running")


def why_nobody_renders() -> str:
    """Says why no page can be rendered now. Empty if one can."""
    if settings.ZONEWATCH_EMBEDDED:
        return probe_setup.browser_problem()
    is_served = any("render" in worker.queues.split() for worker in live_workers())
    return "" if is_served else "no worker takes the queue render"
