"""What a classifier's result is made of: labels and findings."""

from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True, slots=True)
class LabelSpec:
    name: str
    title: str
    quotes_page: bool
    facet: bool
    many: bool = False


def label(name: str, title: str, *, quotes_page: bool = False, facet: bool = True, many: bool = False) -> Any:
    """Declares a field of a result as a label. Its value is anything that JSON can hold; None is left out.

    `quotes_page`: it repeats words of a page, so it is kept only as long as content is.
    `facet`: its values are few enough, and impersonal enough, to filter and count by.
    `many`: it is a list of names, and the domain is found and counted under each.
    """
    spec = LabelSpec(name, title, quotes_page, facet and not quotes_page, many)
    return field(default=None, metadata={"label": spec})


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: Severity
    message: str


@dataclass(frozen=True, slots=True)
class FindingKind:
    """A kind of finding. Call it with a sentence on what is wrong, quoting no page, to get a finding with advice."""

    code: str
    severity: Severity
    title: str
    advice: str

    def __call__(self, what_is_wrong: str) -> Finding:
        return Finding(self.code, self.severity, f"{what_is_wrong} {self.advice}")


@dataclass(frozen=True, slots=True)
class Missing:
    """Stands in for an input. `absent`: the thing does not exist. Otherwise we could not tell, or did not look."""

    reason: str
    absent: bool = False


class CouldNotTell(Exception):
    """Raised by a classifier whose facts do not settle the question. Its earlier labels stay."""


class NotApplicable(Exception):
    """Raised when the thing to judge does not exist, such as the page of a domain with no address. Its labels go."""
