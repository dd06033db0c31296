"""What a hunt or a standing rule looks for. A domain has to meet every condition that is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from django.utils import timezone

from abuse.hunting import index, yara_search
from abuse.hunting.indicators import Indicator, readings
from abuse.hunting.matching import Matcher
from abuse.hunting.text_search import TextSearch
from abuse.hunting.yara_search import YaraProcess, YaraSearch
from classification.search import with_results
from core.text import clean
from scans import holder_search
from scans.importers import holder_values
from scans.models import Domain

MAX_TEXT = 1000  # characters
MAX_YARA = 200_000  # characters
MAX_ENTRIES = 100  # indicators, or labels
MAX_VALUE = 253  # characters
CONTACT_PERMISSION = "scans.view_contact"


class BadCondition(ValueError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field  # "" if it is about the conditions as a whole


@dataclass(frozen=True, slots=True)
class RegistryField:
    title: str
    condition: Callable[[str], Q]  # raises ValueError
    is_personal: bool = False


def _same(column: str, stored_as: Callable[[str], Any] = str) -> Callable[[str], Q]:
    return lambda text: Q(Exact(Lower(column), Lower(Value(stored_as(text)))))


def _registered_within(text: str) -> Q:
    if not (text.isascii() and text.isdigit() and 0 < int(text) <= 36_500):
        raise ValueError("Give a number of days from 1 to 36500.")
    since = timezone.now() - timedelta(days=int(text))
    return Q(registered_at__gte=since) | Q(registered_at=None, new_at__gte=since)


def _phone(text: str) -> Q:
    try:
        return holder_search.condition("holder_phone", holder_values.phone_number(text))
    except ValueError:
        raise ValueError("That is not a phone number.") from None


REGISTRY_FIELDS = {
    "name_contains": RegistryField("Name contains", lambda text: Q(name__contains=text.lower())),
    "zone": RegistryField("Zone", _same("zone__name", lambda text: text.strip("."))),
    "registrar": RegistryField("Registrar", _same("registrar")),
    "status_contains": RegistryField("Status contains", lambda text: Q(status__icontains=text)),
    "registered_within_days": RegistryField("Registered in the last days", _registered_within),
    "contact": RegistryField("Holder's e-mail address", _same("contact"), True),
    "holder_id": RegistryField("Holder ID", _same("registration__holder_id"), True),
    "holder_name": RegistryField("Holder", _same("registration__holder_name"), True),
    "holder_organisation": RegistryField("Organisation", _same("registration__holder_organisation"), True),
    "holder_country": RegistryField("Country", _same("registration__holder_country"), True),
    "holder_phone": RegistryField("Holder's phone", _phone, True),
    "verification": RegistryField(
        "Verification", _same("registration__verification", holder_values.verification), True
    ),
    "tech_contact": RegistryField("Technical contact", _same("registration__tech_contact"), True),
}


@contextmanager
def _about(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadCondition(field, str(error)) from None


def _check_size(value: Any, limit: int, unit: str) -> None:
    if len(value) > limit:
        raise ValueError(f"It is too long: the limit is {limit:,} {unit}.")


def _check_characters(text: str, limit: int) -> None:
    _check_size(text, limit, "characters")
    if "\0" in text or text != text.encode(errors="replace").decode():
        raise ValueError("It holds a character that is not text.")


class Conditions(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str = ""
    yara: str = ""
    assets: bool = False  # search scripts, style sheets and images too
    indicators: tuple[str, ...] = ()  # any one of them
    labels: tuple[str, ...] = ()  # NAME:VALUE; values of one label are alternatives
    registry: dict[str, str] = {}  # by the names in REGISTRY_FIELDS

    @classmethod
    def decode(cls, stored: str) -> "Conditions":
        return msgspec.json.decode(stored, type=cls)

    def encode(self) -> str:
        return msgspec.json.encode(self, order="sorted").decode()

    @property
    def reads_pages(self) -> bool:
        return bool(self.text or self.yara)

    @property
    def uses_contacts(self) -> bool:
        return any(REGISTRY_FIELDS[name].is_personal for name in self.registry if name in REGISTRY_FIELDS)

    def check(self) -> None:
        """Raises BadCondition."""
        if self.text and self.yara:
            raise BadCondition("yara", "Give either a text or a YARA rule.")
        with _about("text"):
            _check_characters(self.text, MAX_TEXT)
            if self.text:
                TextSearch(self.text)
        for field, entries in (("indicators", self.indicators), ("labels", self.labels)):
            with _about(field):
                _check_size(entries, MAX_ENTRIES, "entries")
                for entry in entries:
                    _check_characters(entry, MAX_TEXT)
        self.narrow(Domain.objects.none())
        with _about("yara"):
            _check_characters(self.yara, MAX_YARA)
            if self.yara:
                yara_search.check(self.yara)

    def wanted_indicators(self) -> list[Indicator]:
        return [each for text in self.indicators for each in readings(text)]

    def narrow(self, domains: QuerySet[Domain]) -> QuerySet[Domain]:
        """Keeps the domains that meet all conditions but the text and the YARA rule. Raises BadCondition."""
        if not (self.reads_pages or self.indicators or self.labels or self.registry):
            raise BadCondition("", "Give something to look for.")
        for name, value in self.registry.items():
            if name not in REGISTRY_FIELDS:
                raise BadCondition("", f"The registry's fields are: {', '.join(REGISTRY_FIELDS)}.")
            with _about(name):
                _check_characters(value, MAX_VALUE)
                if not value.strip():
                    raise ValueError("It is empty.")
                domains = domains.filter(REGISTRY_FIELDS[name].condition(value.strip()))
        with _about("indicators"):
            if self.indicators:
                domains = domains.filter(index.carries_any(self.wanted_indicators()))
        with _about("labels"):
            return with_results(domains, self.labels, ())

    def matcher(self, yara: YaraProcess) -> Matcher:
        return YaraSearch(self.yara, yara) if self.yara else TextSearch(self.text)

    def in_words(self, *, hide_contacts: bool = False) -> list[str]:
        parts = []
        if self.text:
            parts.append(f"Text: {self.text}")
        if self.yara:
            parts.append(f"YARA: {' '.join(self.yara.split())}")
        if self.reads_pages and self.assets:
            parts.append("In assets too")
        if self.indicators:
            parts.append(f"Indicator: {' or '.join(self.indicators)}")
        parts += [f"Label: {label}" for label in self.labels]
        for name, value in self.registry.items():
            field = REGISTRY_FIELDS[name]
            parts.append(f"{field.title}: {'(personal data)' if field.is_personal and hide_contacts else value}")
        return [clean(part, 300) for part in parts]

    def for_audit(self) -> str:
        """Auditors may not see contacts."""
        return "; ".join(self.in_words(hide_contacts=True))
