"""The demo's installation: its own folder, and the practice zone loaded as an admin would load a real one."""

import io
import secrets
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from abuse.suspicious.reporting import report_text
from abuse.verdicts import decide_domains
from core.bulk import to_json
from core.locks import exclusively
from demo.practice import PracticeDomain, PracticeZone
from demo.practice.settings import settings_for
from reports.export import targets
from reports.public.editions import set_public
from scans.importers.importing import new_import, run_import
from scans.models import Domain
from schedules.crawls import steering
from schedules.models import Crawl, Operator
from schedules.operations import controls

ACTOR = "the demo"
_MARKER = ".zonewatch-demo"
_STAGES = {21: 0.4, 14: 0.6, 7: 0.8, 0: 1.0}  # by days ago, the share of the zone that was there


def empty_folder(folder: Path) -> None:
    """Makes the demo's folder afresh. Raises FileExistsError rather than remove a folder that no demo made."""
    if (folder / _MARKER).exists():
        shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    (folder / _MARKER).touch()


def is_demo_folder(folder: Path) -> bool:
    return (folder / _MARKER).exists()


def stay_inside(zone: PracticeZone) -> None:
    # The servers are our own, so there is nobody to be slow for.
    for name, value in (settings_for(zone) | {"ZONEWATCH_DELAY": 0, "ZONEWATCH_ADDRESS_RATE": 0}).items():
        setattr(settings, name, value)


def set_up(address: str) -> None:
    operator = Operator(name="The practice registry", email="crawler@registry.test", url=address, approved_by=ACTOR)
    controls.record_operator(operator, ACTOR)
    set_public(True, ACTOR)


def stages(domains: list[PracticeDomain]) -> list[tuple[int, list[PracticeDomain]]]:
    """Lists the zone's states as it grows, each with its supposed age in days. Reported names come last."""
    oldest_first = sorted(domains, key=lambda each: (bool(each.reported_urls), -(each.registered_days_ago or 0)))
    return [(days, oldest_first[: round(share * len(domains))]) for days, share in _STAGES.items()]


def load(domains: list[PracticeDomain], now: datetime) -> None:
    rows = [
        {"domain": each.name, "registrar": each.registrar, "contact": each.contact}
        | ({} if each.registered_days_ago is None else {"registered": now - timedelta(days=each.registered_days_ago)})
        for each in domains
    ]
    listing = io.BytesIO("\n".join(map(to_json, rows)).encode())
    run_import(new_import("the practice zone", ACTOR, zone="test"), listing)
    for each in domains:
        if each.cancelled_days_ago is not None:  # a real installation learns this from its earlier imports
            cancelled_at = now - timedelta(days=each.cancelled_days_ago)
            Domain.objects.filter(name=each.name).update(cancelled_at=cancelled_at, redelegated_at=now)
    if urls := [url for each in domains for url in each.reported_urls]:
        report_text("\n".join(urls), ACTOR)


def _shops(domains: list[PracticeDomain]) -> list[str]:
    return [each.name for each in domains if each.cancelled_days_ago is not None]


def start_crawl(domains: list[PracticeDomain]) -> Crawl:
    return steering.start(f"https://{_shops(domains)[-1]}/", ACTOR, max_pages=4)


def export() -> Path:
    """Exports to a folder in the demo's home, and gives its path. Raises OSError, also if PyArrow is missing."""
    folder: Path = (settings.ZONEWATCH_HOME / "export").resolve()
    targets.export(str(folder), exclusively, ACTOR)
    return folder


def review(domains: list[PracticeDomain]) -> None:
    """Decide some cases, so that the desk has verdicts to show, and leave the others to the visitor."""
    decide_domains(
        _shops(domains)[:1], "confirmed", ACTOR, "The same template as the other shops, and no way to reach the seller."
    )


def make_login() -> tuple[str, str]:
    password = secrets.token_urlsafe(12)
    return User.objects.create_superuser("admin", password=password).username, password
