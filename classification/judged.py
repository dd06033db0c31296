"""A scan that has just got its labels, as cases and the map are told of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from classification.profiles import Current
from scans.models import Domain
from scans.probes.contract import Document


@dataclass(frozen=True, slots=True)
class Judged:
    domain: Domain
    at: datetime  # the time that this scan's observations carry
    facts: Mapping[str, Any]  # by scan type: what this scan measured
    before: Current | None
    after: Current
    pages: Callable[[], list[Document]]  # reads the main page and reported pages, which are dropped afterwards
