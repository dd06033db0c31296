"""The demo's installation: its own folder, and the practice zone loaded as an admin would load a real one."""

import secrets
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from abuse.hunting import hunts, rules
from abuse.hunting.conditions import Conditions
from abuse.models import StandingRule
from core.locks import exclusively
from core.registrars import set_access, set_registrar
from demo.practice import PracticeDomain, PracticeZone
from demo.practice.settings import settings_for
from demo.registry_data import ACTOR, import_domains
from reports.export import targets
from reports.public.editions import set_public
from scans.models import Domain
from schedules.crawls import steering
from schedules.models import Crawl, Operator
from schedules.operations import controls

_MARKER = ".zonewatch-demo"
_REGISTRAR = "Alder Names"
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
    import_domains(domains, now, is_whole_zone=True)
    for each in domains:
        if each.cancelled_days_ago is not None:  # a real installation learns this from its earlier imports
            cancelled_at = now - timedelta(days=each.cancelled_days_ago)
            Domain.objects.filter(name=each.name).update(cancelled_at=cancelled_at, redelegated_at=now)


def shops(domains: list[PracticeDomain]) -> list[str]:
    return [each.name for each in domains if each.cancelled_days_ago is not None]


def start_crawl(domains: list[PracticeDomain]) -> Crawl:
    return steering.start(f"https://{shops(domains)[-1]}/", ACTOR, max_pages=4)


def export() -> Path:
    """Exports to a folder in the demo's home, and gives its path. Raises OSError, also if PyArrow is missing."""
    folder: Path = (settings.ZONEWATCH_HOME / "export").resolve()
    targets.export(str(folder), exclusively, ACTOR)
    return folder


def add_standing_rule() -> None:
    """Adds a rule for the fake shops' template, previews it, and turns it on."""
    rule = StandingRule(name="The outlet template", label="outlet-template", watches=True)
    rules.save(rule, Conditions(text="/includes/templates/outlet"), ACTOR)
    preview = rules.start_preview(rule, ACTOR)
    position: int | None = preview.position
    while position is not None:
        position = hunts.work(preview.pk, position)
    rules.turn_on(rule, ACTOR)


def make_login() -> tuple[str, str]:
    password = secrets.token_urlsafe(12)
    return User.objects.create_superuser("admin", password=password).username, password


def make_registrar_login() -> tuple[str, str]:
    password = secrets.token_urlsafe(12)
    user = User.objects.create_user("alder", password=password)
    set_registrar(user, _REGISTRAR, ACTOR)
    set_access(True, ACTOR)
    return user.username, password
