"""The dashboards and the map on a made-up zone, at a tenth of its size and at all of it.

    python -m benchmarks.dashboards [--size 110000] [--database-url URL_OF_AN_EMPTY_DATABASE]

All domains have the same name servers. Target: no dashboard takes over twice as long on the whole zone as on a tenth;
it exits with 1 otherwise. A zone of up to 10,000 domains is checked for changes on each view, so start above that.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import django

BATCH = 200
PAGES = {
    "dashboard": "snapshot/topic/mail/",
    "dashboard, one registrar": "snapshot/topic/mail/?registrar=R3",
    "map, ranking": "relation/",
    "map, the name server": "relation/object/?kind=name_server&name=ns1.host.example",
    "map, its address": "relation/object/?kind=address&name=192.0.2.1",
    "map, its dependents": "relation/dependents/?kind=address&name=192.0.2.1&after=d0005000.test",
}


def facts_of(name: str, number: int) -> dict[str, Any]:
    """Makes up facts: two name servers, a mail server, an address shared with nine others, and a certificate."""
    from scans.probes.certificates import CertificateInfo
    from scans.probes.dns.facts import Answer, Delegation, DnsFacts, HostAddresses, Mx
    from scans.probes.tls import TlsSession
    from scans.probes.web.facts import Exchange, Route, WebFacts

    address = f"10.{number // 640_000}.{number // 2500 % 256}.{number // 10 % 250}"
    mail = f"mx{number % 50}.example"
    servers = {"ns1.host.example": "192.0.2.1", "ns2.host.example": "192.0.2.2"}
    addresses = servers | {mail: f"198.51.100.{number % 50}", name: address, f"www.{name}": address}
    hosts = {host: HostAddresses(Answer("ok", (each,)), Answer("nodata")) for host, each in addresses.items()}
    dns = DnsFacts("ok", {"MX": Answer("ok")}, hosts, (Mx(10, mail),), delegation=Delegation("test", "ok", (*servers,)))
    tls = TlsSession("TLSv1.3", "", "valid", "", (f"{number:x}"[::-1].ljust(64, "f"),), CertificateInfo())
    urls = [f"{scheme}://{host}/" for host in (name, f"www.{name}") for scheme in ("http", "https")]
    exchanges = tuple(Exchange(url, address, 0, 200, tls=tls if "https" in url else None) for url in urls)
    return {"dns": dns, "web": WebFacts(tuple(Route((url,), "reply") for url in urls), exchanges=exchanges)}


def scan(numbers: range, add: bool) -> float:
    """Gives this process's CPU milliseconds a domain for the map."""
    from django.db import transaction
    from django.utils import timezone

    from classification import profiles
    from classification.judged import Judged
    from classification.registry import classifiers
    from core.bulk import chunks
    from reports.counts.measures import label_measures
    from reports.map.recording import record
    from scans.models import Domain, Zone

    zone, spent = Zone.objects.get_or_create(name="test")[0], 0.0
    for chunk in chunks(numbers, BATCH):
        now = timezone.now()
        sources = profiles.Sources(dict.fromkeys(classifiers(), profiles.Stamp(1, int(now.timestamp()))))
        judged = [
            Judged(
                domain := Domain(pk=n + 1, name=f"d{n:07}.test", zone=zone, registrar=f"R{n % 20}"),
                now,
                facts_of(domain.name, n),
                None,
                profiles.Current(now, dict.fromkeys(label_measures(), f"v{n % 7}"), [], sources),
                list,
            )
            for n in chunk
        ]
        with transaction.atomic():
            if add:
                Domain.objects.bulk_create(each.domain for each in judged)
                profiles.save({each.domain.pk: each.after for each in judged})
            started = time.process_time()
            record(judged)
            spent += time.process_time() - started
    return 1000 * spent / len(numbers)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, float]:
    """Measures wall time and this process's CPU time, in milliseconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(numbers: range) -> dict[str, float]:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.utils import timezone

    from reports.counts.snapshots import take_snapshot
    from reports.map.hubs import rank_hubs

    print(f"{numbers.stop:,} domains on {connection.vendor}")
    first = scan(numbers, add=True)
    later = scan(numbers[-2000:], add=False)
    print(f"  writing the map: {first:.2f} ms of CPU a domain at first, {later:.2f} later")
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    take_snapshot(timezone.now().date() - timedelta(1))
    client, times = Client(SERVER_NAME="localhost"), {}
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    for title, work in (("counting", take_snapshot), ("ranking", rank_hubs)):
        wall, cpu = timed(work)
        print(f"  {title}: {wall / numbers.stop:.3f} ms a domain ({cpu / numbers.stop:.3f} of CPU here)")
    for title, path in PAGES.items():
        if (status := client.get(f"/admin/reports/{path}").status_code) != 200:
            sys.exit(f"{path} gave status {status}")
        runs = [timed(client.get, f"/admin/reports/{path}") for _ in range(3)]
        times[title], cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"  {title}: {times[title]:.0f} ms ({cpu:.0f} of CPU here)", flush=True)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=110_000)
    parser.add_argument("--database-url", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"ZONEWATCH_HOME": home, "ZONEWATCH_DATABASE_URL": options.database_url}
        os.environ["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        django.setup()
        from django.core.management import call_command

        from scans.models import Domain

        call_command("migrate", verbosity=0)
        if Domain.objects.exists():
            parser.error("the database is not empty")
        small = measure(range(options.size // 10))
        large = measure(range(options.size // 10, options.size))
    ratio = max(large[title] / small[title] for title in PAGES if title.startswith("dashboard"))
    print(f"The dashboards take {ratio:.2f} times as long on ten times the domains.")
    return int(ratio > 2)


if __name__ == "__main__":
    sys.exit(main())
