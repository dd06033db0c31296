"""Places on shared pages where any app's admin can add something of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.http import HttpRequest
from django.utils.safestring import SafeString, mark_safe

from scans.models import Domain

F = TypeVar("F", bound=Callable[..., str])


class Slot:
    """A place on a page. Each function added to it renders HTML, or returns "" for a user who may not see that."""

    def __init__(self) -> None:
        self.parts: list[tuple[int, Callable[..., str]]] = []

    def add(self, position: int = 50) -> Callable[[F], F]:
        def register(function: F) -> F:
            self.parts.append((position, function))
            self.parts.sort(key=lambda part: part[0])
            return function

        return register

    def render(self, *arguments: Any) -> SafeString:
        return mark_safe("".join(function(*arguments) for _, function in self.parts))


@dataclass(frozen=True, slots=True)
class DomainAction:
    """Something that can be done to the domains ticked in their list. It reports with Django's messages."""

    name: str
    title: str
    apply: Callable[[HttpRequest, Sequence[Domain]], None]


domain_actions: list[Callable[[HttpRequest], Iterable[DomainAction]]] = []  # each gives those that the user may take
overview_cards = Slot()  # (request): a <section class="card"> on the admin's front page
domain_list_links = Slot()  # (request): an <a> above the list of domains, about all that its filters find
domain_cards = Slot()  # (request, domain): a <section class="card"> on a domain's page
domain_buttons = Slot()  # (request, domain): an <a class="button">, or a small form, at the top of it
