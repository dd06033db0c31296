"""What other parties are told of a confirmed case, in whichever format."""

import uuid
from dataclasses import dataclass

from abuse.models.cases import Case, Origin


@dataclass(frozen=True, slots=True)
class Incident:
    case: Case
    id: uuid.UUID
    urls: list[str]  # those that are confirmed and up, the worst first
    address: str
    sender: str  # the operator's name

    @property
    def url(self) -> str:
        return self.urls[0] if self.urls else ""

    @property
    def summary(self) -> str:
        origin = "" if self.case.origin == Origin.UNKNOWN else f" ({self.case.get_origin_display()})"
        return f"{self.case.domain.name} is used for {self.case.get_abuse_display()}{origin}"
